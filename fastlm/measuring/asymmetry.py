"""How a face differs from its own mirror image."""

import math
from dataclasses import dataclass

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, compose, fit_pose, move, rotation
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.mirror_image import mean_normals, mirror_gaps, mirror_image
from fastlm_kernels.normals import vertex_normals
from fastlm_kernels.robust_motion import robust_motion

FURTHEST_PARTNER = 3.0  # mm: a template's point whose reflection lands further from it has no other side
FITTED_POINTS = 1500  # enough to superimpose the mirror image to a hundredth of a millimetre
FEWEST_PAIRS = 0.1  # of the template's area: with less seen on both sides, there is no telling where the midline is
ROUNDS = 8
COLOUR_LIMIT = 4.0  # mm: one scale for every face's map, on which ordinary asymmetry is pale
OUTLYING = 3.0  # median gaps: a gap this wide counts a quarter, so that a swelling does not tilt the mirror image
SMALLEST_GAP = 0.02  # mm: the floor of that median
SLIDING = 0.01  # the weight of a gap along the skin, where points are placed less surely than across it
MIRRORING = compose(np.diag(FLIP))


@dataclass(frozen=True, eq=False)
class Asymmetry:
    """In the face's own unit. NaN where a point or its partner is not observed."""

    gaps: Floats  # (P,): how far the skin stands out beyond the mirror image; negative where it is sunken
    score: float  # the root mean square of the gaps, over the area
    score_3d: float  # the same of the whole distance to the mirrored partner, along the skin too


class Mirror:
    """A template, prepared for the asymmetry of many faces."""

    def __init__(self, template: StoredTemplate) -> None:
        mesh = Mesh.of(template.vertices, template.triangles)
        corners = mesh.vertices[mesh.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self._triangles = mesh.triangles if normals[:, 2].sum() > 0 else mesh.triangles[:, ::-1].copy()
        shares = np.linalg.norm(normals, axis=1).repeat(3)
        self._areas = np.bincount(mesh.triangles.ravel(), shares, len(mesh.vertices)).astype(float)
        self._paired, self._fewest = self._areas > 0, FEWEST_PAIRS * self._areas.sum()
        self._chords = np.zeros(len(mesh.vertices), np.float32)
        if template.mirror is not None:
            self._partners: Ints = template.mirror[:, None].astype(np.int32)
            self._weights = np.ones((len(mesh.vertices), 1), np.float32)
            return
        # A point's partner is then wherever its reflection lands on the template.
        index, reflected = SurfaceIndex(mesh), mesh.vertices * FLIP
        for _ in range(ROUNDS):
            closest = index.closest(reflected, FURTHEST_PARTNER)
            if closest.found.any():
                reflected = move(fit_pose(reflected, closest.points, closest.found * 1.0, scaling=False), reflected)
        closest = index.closest(reflected, FURTHEST_PARTNER)
        self._partners, self._weights = mesh.triangles[closest.triangles], closest.weights
        self._paired &= closest.found
        # A flat triangle lies below the skin that it spans, which is no asymmetry of the face.
        across = self._image(mesh.vertices, vertex_normals(mesh.vertices, self._triangles))[1]
        self._chords = np.einsum("pa,pa->p", reflected - closest.points, across).astype(np.float32)

    def asymmetry(self, dense: Floats, observed: Bools) -> Asymmetry:
        """Of dense points (P, 3) in mm, near the origin."""
        used = self._paired & observed
        for partners in self._partners.T:
            used &= observed.take(partners)
        rows = np.flatnonzero(used)
        if (seen := self._areas.take(rows).sum()) <= self._fewest:
            return Asymmetry(np.full(len(dense), np.nan, np.float32), np.nan, np.nan)
        face = np.require(dense, np.float32, ("C", "W"))
        normals = vertex_normals(face, self._triangles)
        image, image_normals = self._image(face, normals)
        rows = rows[:: len(rows) // FITTED_POINTS + 1]
        some_image, some_face, areas = _axes(image, rows), _axes(face, rows), self._areas.take(rows)
        start = fit_pose((some_image * FLIP[:, None]).T, some_face.T, areas, scaling=False) @ MIRRORING
        # Along the mean of the two normals, a point that has slid round a curve shows no gap.
        mean_normals(normals, image_normals, start.astype(np.float32))
        pose = _settle(start[:3, :3] @ some_image + start[:3, 3:], some_face, _axes(normals, rows), areas) @ start
        gaps = np.empty(len(face), np.float32)
        across, whole = mirror_gaps(face, normals, image, pose.astype(np.float32), used, self._areas, gaps)
        return Asymmetry(gaps, math.sqrt(across / seen), math.sqrt(whole / seen))

    def _image(self, face: Floats, normals: Floats) -> Floats:
        image = np.empty((2, *face.shape), np.float32)
        mirror_image(face, normals, self._partners, self._weights, self._chords, image)
        return image


def _axes(points: Floats, rows: Ints) -> Floats:
    """(3, n): these rows, axis by axis in memory, which NumPy works through several times as fast."""
    return points.take(rows, axis=0).T.astype(np.float64, order="C")


def _settle(image: Floats, face: Floats, normals: Floats, areas: Floats) -> Floats:
    """The small rigid motion that closes the gaps across the skin over most of a face (3, n), and ignores the rest."""
    shares = areas / areas.sum()
    centre = image @ shares
    arms = image - centre[:, None]
    # The image is at its least-squares place, so what any motion costs along the skin is its inertia.
    spread = (arms * shares) @ arms.T
    inertia = np.eye(6)
    inertia[:3, :3] = spread.trace() * inertia[:3, :3] - spread
    motion = robust_motion(arms, face - image, normals, areas, SLIDING * inertia, ROUNDS, OUTLYING, SMALLEST_GAP)
    turn = rotation(motion[:3])
    return compose(turn, motion[3:] + centre - turn @ centre)
