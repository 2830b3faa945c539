"""Triangles for a scan that has none, so that every later stage sees a surface."""

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm.geometry.transforms import IDENTITY, compose
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.first_rows import first_rows
from fastlm_kernels.kd_tree import NEIGHBOURS, build_tree, nearest_neighbours
from fastlm_kernels.lanes import WIDTH
from fastlm_kernels.move_points import move_points
from fastlm_kernels.triangulate_cloud import FAN, delaunay_fans, join_fans, strays

# A depth camera's frame of 640 by 480 stays whole. Denser clouds add only time, and noise to the tangent planes.
MOST_POINTS = 310_000
SAMPLED = 1009  # points that show where the cloud is, and how large
FURTHEST = 1e12  # times that size: no square of a distance overflows


def cloud_triangles(vertices: Floats) -> Ints:
    """Triangles (T, 3) of mixed winding over vertices (N, 3), less those that are strays or not finite."""
    points = _normalised(vertices)
    chosen: Ints = (np.einsum("ij,ij->i", points, points) < FURTHEST**2).nonzero()[0]
    # Repeated points would fill each other's neighbourhoods: a depth frame's empty pixels, or a mesh's texture seams.
    chosen = chosen[first_rows(points.take(chosen, axis=0).view(np.int32).astype(np.int64))]
    if len(chosen) > MOST_POINTS:
        chosen = _thin(vertices, chosen)
    if (count := len(chosen)) < NEIGHBOURS:
        return np.empty((0, 3), np.int32)
    rows, columns = chosen.astype(np.int32), np.zeros((3, count + WIDTH), np.float32)
    columns[:, :count] = points.take(chosen, axis=0).T
    neighbours = np.zeros((NEIGHBOURS, count + WIDTH), np.int32)
    nearest_neighbours(columns, *build_tree(columns, rows), neighbours)
    fans, counts = np.full((count + WIDTH, 2, FAN), -1, np.int32), np.zeros(count + WIDTH, np.int32)
    delaunay_fans(columns, neighbours, fans, counts, reach := np.empty(count + WIDTH, np.float32))
    reach = reach[:count]
    return join_fans(fans, counts, strays(neighbours, reach, float(np.partition(reach, count // 2)[count // 2])), rows)


def _normalised(vertices: Floats) -> Floats:
    """In float32, moved and scaled so that a typical point lies about 1 from the origin."""
    some = vertices[:: len(vertices) // SAMPLED + 1]
    some = some[np.isfinite(some).all(axis=1)]
    with np.errstate(all="ignore"):
        middle = np.sort(some, axis=0)[len(some) // 2] if len(some) else 0.0
        offsets = np.sort(np.abs(some - middle)[some != middle])
        scale = 2.0 ** -np.frexp(offsets[len(offsets) // 2])[1] if len(offsets) else 1.0
        return move_points(
            compose(scale * IDENTITY, -scale * middle), np.require(vertices, np.float64, ("C", "W"))
        ).astype(np.float32)


def _thin(vertices: Floats, chosen: Ints) -> Ints:
    """At most MOST_POINTS of the chosen points: one from each cube of a grid, which thins the densest parts first."""
    some = vertices[np.random.default_rng(0).choice(chosen, MOST_POINTS // 10, replace=False)]
    # Of ten times these points, neighbours would lie about an eighth of this reach apart.
    side = max(np.median(KDTree(some).query(some[:1000], k=NEIGHBOURS)[0][:, -1]) / 8, 1e-300)
    while len(chosen) > MOST_POINTS:
        cubes = np.floor((vertices.take(chosen, axis=0) - some[0]) / side)
        chosen, side = chosen[first_rows(cubes.view(np.int64))], 1.2 * side
    return chosen
