"""Triangles for a scan that has none, so that every later stage sees a surface."""

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.triangulate_cloud import triangulate_cloud

# Enough to surround a point whose neighbours lie mostly along one scan line.
NEIGHBOURS = 18
# A whole bust still has a point every millimetre or two. Denser clouds add only time, and noise to the tangent planes.
MOST_POINTS = 200_000


def cloud_triangles(vertices: Floats) -> Ints:
    """Triangles (T, 3) of mixed winding over the finite points of vertices (N, 3); none if there is no surface."""
    chosen: Ints = np.flatnonzero(np.isfinite(vertices).all(axis=1))
    if len(chosen) > MOST_POINTS:
        chosen = _thin(vertices, chosen)
    # Repeated points would fill each other's neighbourhoods, and a mesh's vertices are repeated along texture seams.
    chosen = chosen[np.sort(np.unique(vertices[chosen].view("V24"), return_index=True)[1])]
    if len(chosen) < NEIGHBOURS:
        return np.empty((0, 3), np.int32)
    points = vertices[chosen]
    neighbours = KDTree(points).query(points, k=NEIGHBOURS)[1]
    # The tree answers with an index past the end where a distance overflows.
    fans = triangulate_cloud(points, np.minimum(neighbours, len(points) - 1).astype(np.int32))
    first = np.unique(fans.astype(np.int64) @ [len(points) ** 2, len(points), 1], return_index=True)[1]
    return chosen[fans[first]].astype(np.int32)


def _thin(vertices: Floats, chosen: Ints) -> Ints:
    """At most MOST_POINTS of the chosen points, evenly spread: one from each cube of a grid."""
    chosen = np.random.default_rng(0).permutation(chosen)[: 4 * MOST_POINTS]
    points = vertices[chosen]
    spacing = np.median(KDTree(points).query(points[:1000], k=NEIGHBOURS)[0][:, -1]) / 2
    cubes = np.floor((points - points[0]) / (spacing or 1.0))
    while len(first := np.unique(cubes.view("V24"), return_index=True)[1]) > MOST_POINTS:
        cubes = np.floor(cubes / 2)
    return np.sort(chosen[first])
