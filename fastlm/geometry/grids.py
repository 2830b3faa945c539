"""A surface's height on regular grids: the range maps of detection, with checked arguments."""

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError
from fastlm.geometry.checks import checked_count, checked_length, checked_mesh, checked_numbers
from fastlm.geometry.cloud import cloud_triangles
from fastlm_kernels.arrays import Floats
from fastlm_kernels.rasterise_windows import rasterise_windows

MOST_NODES = 250_000_000  # 2 GB of heights


def interpolate_grid(
    vertices: ArrayLike,
    triangles: ArrayLike | None,
    centres: ArrayLike,
    shape: int | tuple[int, int] = 15,
    spacing: float = 1.0,
) -> Floats:
    """The highest z of the surface at each node of a grid in x and y; NaN where there is no surface.

    centres is one point, which gives (rows, columns), or L points, which give (L, rows, columns). Only their x and y
    count. Rows run along +y and columns along +x. triangles=None takes the vertices as a point cloud.
    """
    middles, spacing = checked_numbers(centres, "centres"), checked_length(spacing, "spacing")
    if middles.ndim not in (1, 2) or middles.shape[-1] not in (2, 3):
        raise ArgumentError(f"centres must have shape (2,), (3,), (L, 2) or (L, 3), not {middles.shape}")
    places = np.ascontiguousarray(np.atleast_2d(middles)[:, :2])
    if not np.isfinite(places).all():
        raise ArgumentError("centres must be finite")
    sides = tuple(shape) if isinstance(shape, tuple | list) else (shape, shape)
    if len(sides) != 2:
        raise ArgumentError(f"shape must be one number, or rows and columns, not {shape!r}")
    rows, columns = (checked_count(side, "each side of shape") for side in sides)
    if len(places) * rows * columns > MOST_NODES:
        raise ArgumentError(f"{len(places)} grids of {rows} by {columns} exceed the limit of {MOST_NODES:,} nodes")
    if triangles is None:
        cloud = checked_numbers(vertices, "vertices")
        if cloud.ndim != 2 or cloud.shape[1] != 3:
            raise ArgumentError(f"vertices must have shape (n, 3), not {cloud.shape}")
        triangles = cloud_triangles(cloud)
    points, faces = checked_mesh(vertices, triangles)
    heights = np.empty((len(places), rows, columns))
    rasterise_windows(points, faces, places - spacing * np.array([columns - 1, rows - 1]) / 2, spacing, heights)
    return heights if middles.ndim == 2 else heights[0]
