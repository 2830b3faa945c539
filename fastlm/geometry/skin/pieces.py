"""Which triangles of a head's boundary are skin."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.components import label_vertices

LEAST_WALL = 2500.0  # mm squared: the outermost millimetre of a head has a quarter of that
LEAST_PIECE = 0.15  # of the largest piece: a field of view may part the face from the back of the head
SAMPLED = 8000  # triangles that areas are estimated from


def skin_triangles(points: Floats, triangles: Ints, size: Floats, spacing: Floats) -> Ints:
    """`points` are in mm along the volume's axes, within a box of this size. `spacing` is the mesh's."""
    if (walls := _on_walls(points, triangles, size, spacing)) is not None:
        triangles = triangles[~walls[triangles].any(axis=1)]
    if len(triangles) == 0:
        return triangles
    labels = label_vertices(triangles, len(points))
    some, centres, normals = _sampled(points, triangles)
    piece, areas = labels[some[:, 0]], np.linalg.norm(normals, axis=1)
    totals = np.bincount(piece, areas, minlength=labels.max() + 1)
    for label in np.flatnonzero(totals):
        rows = piece == label if totals[label] > 0.01 * totals.max() else None
        # The wall of a cavity faces its own middle.
        if rows is None or np.vdot(centres[rows] - centres[rows].mean(axis=0), normals[rows]) < 0:
            totals[label] = 0
    kept = totals > LEAST_PIECE * totals.max()
    return triangles.compress(kept[labels][triangles[:, 0]], axis=0)


def _sampled(points: Floats, triangles: Ints) -> tuple[Ints, Floats, Floats]:
    """Some triangles, their centres, and their normals, as long as the area that each stands for."""
    step = len(triangles) // SAMPLED | 1  # odd, since triangles come in pairs
    a, b, c = points[triangles[::step].T]
    return triangles[::step], (a + b + c) / 3, np.cross(b - a, c - a) * (step / 2)


def _on_walls(points: Floats, triangles: Ints, size: Floats, spacing: Floats) -> Bools | None:
    """The points where the field of view ends in a padding that looks like air: on a plane, or on a cylinder."""

    def reaches(at: Floats) -> list[Floats]:
        centred = np.ascontiguousarray((at - size.astype(np.float32) / 2).T)
        return [*centred, *-centred, *(np.hypot(centred[axis - 1], centred[axis - 2]) for axis in range(3))]

    _, centres, normals = _sampled(points, triangles)
    areas, limits = np.linalg.norm(normals, axis=1), {}
    for number, reach in enumerate(reaches(centres)):
        limit = np.percentile(reach, 99.5)
        if areas[reach > limit - 0.5].sum() > LEAST_WALL:
            limits[number] = limit - 0.9 * (spacing[number % 3] if number < 6 else np.delete(spacing, number % 3).max())
    if not limits:
        return None
    every = reaches(points)
    return np.any([every[number] > limit for number, limit in limits.items()], axis=0)
