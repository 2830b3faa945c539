"""A clean mesh, in float32 and in millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.crop_mesh import crop_mesh

EVERYWHERE = np.array([[-np.inf] * 3, [np.inf] * 3])


@dataclass(frozen=True, eq=False)
class Mesh:
    """Finite vertices, and triangles of any winding."""

    vertices: Floats  # (N, 3) float32
    triangles: Ints  # (T, 3) int32

    @staticmethod
    def of(vertices: ArrayLike, triangles: ArrayLike) -> "Mesh":
        """A mesh from trusted arrays of any type and layout."""
        return Mesh(np.require(vertices, np.float32, ("C", "W")), np.require(triangles, np.int32, ("C", "W")))


def crop(
    vertices: Floats, triangles: Ints, pose: Floats, box: Floats = EVERYWHERE, longest: float = 1e15
) -> tuple[Mesh, Ints]:
    """The moved mesh within box (2, 3), less NaN, degenerate and overlong triangles, and each triangle's old number."""
    points, faces = np.require(vertices, np.float64, ("C", "W")), np.require(triangles, np.int32, ("C", "W"))
    kept, renumbered, sources = crop_mesh(points, faces, np.require(pose, np.float64, ("C", "W")), box, float(longest))
    return Mesh(kept, renumbered), sources


def join(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh that holds several, in order."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh.of(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(triangles))


def edges_of(triangles: Ints) -> tuple[Ints, Ints]:
    """Each edge (E, 2) once, lower vertex first, and how many triangles share it."""
    pairs = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    codes, counts = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_counts=True)
    return np.column_stack([codes >> 32, codes & 0xFFFFFFFF]), counts
