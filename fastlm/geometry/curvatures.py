"""Curvature at a stated scale."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastlm.geometry.checks import checked_length, checked_mesh
from fastlm_kernels.arrays import Floats
from fastlm_kernels.clusters import cluster_moments, grow_clusters
from fastlm_kernels.curvature import fit_curvature
from fastlm_kernels.fans import vertex_fans
from fastlm_kernels.winding import winding_signs

CLUSTER_RADIUS = 0.4  # of the scale: leaves some 35 clusters in a fit, however fine the mesh
DEFAULT_SCALE = 5.0  # median edges
EDGES_SAMPLED = 3000  # enough for a median


@dataclass(frozen=True, eq=False)
class Curvature:
    """Each array is (N,), and NaN at a vertex that has too little surface around it."""

    mean: Floats  #: 1 / r on a sphere whose triangles run anticlockwise as seen from outside
    gaussian: Floats
    scale: float  #: the radius of each fit

    @property
    def curvedness(self) -> Floats:
        """The root mean square of the principal curvatures (Gilani et al., eq. 4)."""
        return np.sqrt(np.maximum(2 * self.mean**2 - self.gaussian, 0))

    @property
    def principal(self) -> Floats:
        """(N, 2): the larger and the smaller principal curvature."""
        half_gap = np.sqrt(np.maximum(self.mean**2 - self.gaussian, 0))
        return np.column_stack([self.mean + half_gap, self.mean - half_gap])


def curvature(vertices: ArrayLike, triangles: ArrayLike, scale: float | None = None) -> Curvature:
    """The curvature of a quadric fitted to the surface within `scale` of each vertex.

    scale is in the mesh's unit, and by default five times the median edge. Noise and detail much finer than it are
    averaged away. Where the winding is mixed, the sign follows the majority of each connected piece.
    """
    points, faces = checked_mesh(vertices, triangles)
    if scale is None:
        corners = points[faces[:: len(faces) // EDGES_SAMPLED + 1]]
        edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
        scale = DEFAULT_SCALE * float(np.median(edges[edges > 0])) if edges.any() else 1.0
    scale = checked_length(scale, "scale")
    starts, fans = vertex_fans(faces, len(points))
    clusters = grow_clusters(points, starts, fans, CLUSTER_RADIUS * scale)
    moments = cluster_moments(points, faces, winding_signs(faces, starts, fans), *clusters[:2])
    curvatures = np.full((2, len(points)), np.nan)
    fit_curvature(points, clusters, moments, scale, curvatures)
    return Curvature(curvatures[0], curvatures[1], scale)
