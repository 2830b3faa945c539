"""Triangles for a scan that has none, so that every later stage sees a surface."""

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.first_rows import first_rows
from fastlm_kernels.triangulate_cloud import triangulate_cloud

# Enough to surround a point whose neighbours lie mostly along one scan line.
NEIGHBOURS = 18
# A depth camera's frame of 640 by 480 stays whole. Denser clouds add only time, and noise to the tangent planes.
MOST_POINTS = 310_000
# A stray's neighbours lie so many times further than the median point's do, or than those neighbours' own do.
LONELY, APART = 7.0, 2.0


def cloud_triangles(vertices: Floats) -> Ints:
    """Triangles (T, 3) of mixed winding over vertices (N, 3), less those that are strays or not finite."""
    chosen: Ints = np.flatnonzero(np.isfinite(vertices[:, 0] + vertices[:, 1] + vertices[:, 2]))
    # Repeated points would fill each other's neighbourhoods: a depth frame's empty pixels, or a mesh's texture seams.
    chosen = chosen[first_rows(vertices.take(chosen, axis=0).view(np.int64))]
    if len(chosen) > MOST_POINTS:
        chosen = _thin(vertices, chosen)
    if len(chosen) < NEIGHBOURS:
        return np.empty((0, 3), np.int32)
    points = vertices.take(chosen, axis=0)
    distances, neighbours = KDTree(points).query(points, k=NEIGHBOURS)
    # The tree answers with an index past the end where a distance overflows.
    neighbours, reach = np.minimum(neighbours, len(points) - 1).astype(np.int32), distances[:, -1]
    stray = (reach > LONELY * np.median(reach)) | (reach > APART * reach[neighbours[:, 1:6]].mean(axis=1))
    fans = triangulate_cloud(points, neighbours)
    fans = fans.take(first_rows(fans.astype(np.int64)), axis=0)
    return chosen.astype(np.int32)[fans.compress(~(stray[fans[:, 0]] | stray[fans[:, 1]] | stray[fans[:, 2]]), axis=0)]


def _thin(vertices: Floats, chosen: Ints) -> Ints:
    """At most MOST_POINTS of the chosen points: one from each cube of a grid, which thins the densest parts first."""
    some = vertices[np.random.default_rng(0).choice(chosen, MOST_POINTS // 10, replace=False)]
    # Of ten times these points, neighbours would lie about an eighth of this reach apart.
    side = max(np.median(KDTree(some).query(some[:1000], k=NEIGHBOURS)[0][:, -1]) / 8, 1e-300)
    while len(chosen) > MOST_POINTS:
        cubes = np.floor((vertices.take(chosen, axis=0) - some[0]) / side)
        chosen, side = chosen[first_rows(cubes.view(np.int64))], 1.2 * side
    return chosen
