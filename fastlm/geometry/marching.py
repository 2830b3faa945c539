"""Geodesic distances and arrival times, and samples that are spread evenly by them."""

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError
from fastlm.geometry.checks import checked_count, checked_mesh, checked_numbers, checked_vertex_numbers
from fastlm_kernels import fast_march as kernels
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.fans import vertex_fans


class FastMarcher:
    """A mesh prepared once for many marches. Threads may share it.

    speed is one number, or one for each vertex. No front enters a vertex of speed 0.
    """

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike, speed: ArrayLike | None = None) -> None:
        points, faces = checked_mesh(vertices, triangles)
        self._slowness = _slowness(speed, len(points))
        self._vertices = points.copy()
        self._starts, self._fans = vertex_fans(faces, len(points))

    def march(self, sources: ArrayLike) -> Floats:
        """The (N,) times at which a front from the nearest source vertex arrives; inf where none does."""
        numbers = checked_vertex_numbers(sources, len(self._vertices), "sources")
        return kernels.fast_march(self._vertices, self._starts, self._fans, self._slowness, numbers)

    def farthest_points(self, count: int, start: ArrayLike | None = None) -> Ints:
        """`count` distinct vertex numbers: `start`, then each time the vertex that fronts from the others reach last.

        start is a vertex number or several; by default the first vertex that a triangle uses.
        """
        count = checked_count(count, "count")
        usable = (np.diff(self._starts) > 0) & np.isfinite(self._slowness)
        given = np.empty(0, np.int32) if start is None else checked_vertex_numbers(start, len(usable), "start")
        if not usable[given].all():
            raise ArgumentError(f"start holds vertex {given[~usable[given]][0]}, which has speed 0 or no triangle")
        candidates = np.flatnonzero(usable).astype(np.int32)
        if count > len(candidates):
            raise ArgumentError(f"count is {count}, but only {len(candidates)} vertices can be sampled")
        if count < len(given):
            raise ArgumentError(f"count is {count}, but start already holds {len(given)} vertices")
        if start is None:
            given = candidates[:1]
        samples = np.resize(given, count)
        kernels.farthest_points(
            self._vertices, self._starts, self._fans, self._slowness, candidates, samples, len(given)
        )
        return samples


def fast_march(vertices: ArrayLike, triangles: ArrayLike, sources: ArrayLike, speed: ArrayLike | None = None) -> Floats:
    """The (N,) arrival times from the nearest source vertex: geodesic distances, unless a speed is given."""
    return FastMarcher(vertices, triangles, speed).march(sources)


def farthest_points(
    vertices: ArrayLike,
    triangles: ArrayLike,
    count: int,
    speed: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
) -> Ints:
    """`count` vertex numbers, spread evenly over the surface, or more densely where the speed is low."""
    return FastMarcher(vertices, triangles, speed).farthest_points(count, start)


def _slowness(speed: ArrayLike | None, count: int) -> Floats:
    if speed is None:
        return np.ones(count)
    speeds = checked_numbers(speed, "speed")
    if speeds.shape not in ((), (count,)):
        raise ArgumentError(f"speed must be one number or have shape ({count},), not {speeds.shape}")
    wrong = ~(np.isfinite(speeds) & (speeds >= 0))
    if wrong.any():
        raise ArgumentError(f"speed must be finite and not negative, but holds {speeds[wrong][0]:g}")
    with np.errstate(divide="ignore", over="ignore"):
        return np.ones(count) / np.abs(speeds)  # abs: -0.0 is a wall too
