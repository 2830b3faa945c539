"""Closest points on a mesh: prepare once, ask often."""

from dataclasses import dataclass

import numpy as np

from fastlm.geometry.mesh import Mesh
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.bin_triangles import bin_packets, extent_of, pack_neighbours
from fastlm_kernels.closest_point import closest_in_slots, closest_slots

# A cell of a few edges' width balances the cost of listing a packet in several cells against that of searching one.
EDGES_PER_CELL = 3.5
MOST_CELLS_PER_AXIS = 120


@dataclass(frozen=True, eq=False)
class Closest:
    """Where queries meet a mesh."""

    points: Floats  # (n, 3): the query itself where nothing was in reach
    triangles: Ints  # (n,): -1 where nothing was in reach
    weights: Floats  # (n, 3): barycentric
    normals: Floats  # (n, 3): the triangles', of any length

    @property
    def found(self) -> Bools:
        return self.triangles >= 0


class SurfaceIndex:
    """A mesh with at least one triangle, binned for closest-point queries."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        low, high, edge = extent_of(mesh.vertices, mesh.triangles)
        extent = [end - start for start, end in zip(low, high, strict=True)]
        cell = max(EDGES_PER_CELL * edge, max(extent) / MOST_CELLS_PER_AXIS, 1e-6)
        x, y, z = (int(side / cell) + 1 for side in extent)
        self._grid = (np.float32(low[0]), np.float32(low[1]), np.float32(low[2])), np.float32(1 / cell), (x, y, z)
        self._packets, self._numbers = pack_neighbours(mesh.vertices, mesh.triangles, self._grid)
        self._binned = bin_packets(self._packets, self._grid)

    def closest(self, queries: Floats, reach: float) -> Closest:
        """The closest points within `reach`."""
        places = np.require(queries, np.float32, ("C", "W"))
        slots = closest_slots(self._grid, self._packets, self._binned, places, float(reach))
        return Closest(*closest_in_slots(self._packets, self._numbers, places, slots))
