"""Closest points on a mesh: prepare once, ask often."""

from dataclasses import dataclass

import numpy as np

from fastlm.geometry.mesh import Mesh
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.bin_triangles import bin_packets, pack_neighbours
from fastlm_kernels.closest_point import closest_points

# A cell of a few edges' width balances the cost of listing a packet in several cells against that of searching one.
EDGES_PER_CELL = 4.0
MOST_CELLS_PER_AXIS = 120


@dataclass(frozen=True, eq=False)
class Closest:
    """Where queries meet a mesh."""

    points: Floats  # (n, 3): the query itself where nothing was in reach
    triangles: Ints  # (n,): -1 where nothing was in reach
    weights: Floats  # (n, 3): barycentric

    @property
    def found(self) -> Bools:
        return self.triangles >= 0


class SurfaceIndex:
    """A mesh with at least one triangle, binned for closest-point queries."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        # A sample is enough to lay out the grid, because its outer cells take all that lies beyond them.
        corners = mesh.vertices[mesh.triangles[:: max(len(mesh.triangles) // 1000, 1), :2]]
        origin, extent = corners[:, 0].min(axis=0), np.ptp(corners[:, 0], axis=0)
        edge = np.sqrt(((corners[:, 0] - corners[:, 1]) ** 2).sum(axis=1)).mean()
        cell = float(max(EDGES_PER_CELL * edge, extent.max() / MOST_CELLS_PER_AXIS, 1e-6))
        shape = (extent / cell).astype(np.int64) + 1
        packets, numbers = pack_neighbours(mesh.vertices, mesh.triangles, origin, cell, shape)
        self._grid = (origin, cell, shape, packets, numbers, *bin_packets(packets, origin, cell, shape))

    def closest(self, queries: Floats, reach: float) -> Closest:
        """The closest points within `reach`."""
        places = np.require(queries, np.float32, ("C", "W"))
        found, points, weights = np.empty(len(places), np.int32), np.empty_like(places), np.empty_like(places)
        closest_points(self._grid, places, float(reach), found, weights, points)
        return Closest(points, found, weights)
