"""The 2D grid on which faces are compared: a range map taken along rays from the middle of the head.

The paper's grid looks from the front, and so ends at the cheeks. This one reaches from ear to ear and under the chin.
"""

import numpy as np
from scipy.ndimage import distance_transform_edt

from fastlm.geometry.mesh import Mesh, crop
from fastlm.geometry.range_map import range_map, sample
from fastlm.geometry.view import View
from fastlm_kernels.arrays import Bools, Floats

CENTRE = np.array([0, 10, -95], np.float32)  # mm, in the working frame: no ray from here grazes the nose or the chin
RADIUS = 85.0  # mm from the centre to a typical point of the skin, where a unit of the chart is a millimetre
GRID = View(0, 0, (0, 0, 0), (281, 381))
ORIGIN = GRID.matrix[:2, 3].astype(np.float32)  # the column and row of the ray along +z
THUMBNAIL_STEP = 4  # mm between the nodes of the small maps that are kept of each scan


def to_chart(points: Floats) -> Floats:
    """Points (n, 3) as (u, v, range), in the azimuthal equidistant projection."""
    x, y, z = (points - CENTRE).T.astype(np.float32)
    aside = np.sqrt(x * x + y * y) + 1e-9
    stretch = RADIUS * np.arctan2(aside, z) / aside
    return np.column_stack([x * stretch, y * stretch, np.sqrt(aside * aside + z * z)])


def from_chart(places: Floats, ranges: Floats) -> Floats:
    """The points (n, 3) at ranges (n,) along the rays of places (n, 2)."""
    u, v = places.T[:2] / RADIUS
    angle = np.sqrt(u * u + v * v)
    shrink = np.sinc(angle / np.pi)
    return CENTRE + np.column_stack([u * shrink, v * shrink, np.cos(angle)]) * ranges[:, None]


def ranges_at(ranges: Floats, places: Floats) -> Floats:
    """A map's values at places (n, 2 or 3); NaN where it has none."""
    return sample(ranges, GRID, np.column_stack([places[:, :2], np.zeros(len(places))]))[0]


def places_of(mask: Bools) -> Floats:
    """The (u, v) of each chosen node of the grid, row by row."""
    return np.argwhere(mask)[:, ::-1].astype(np.float32) - ORIGIN


def chart_map(mesh: Mesh) -> Floats:
    """The range of the outermost surface on each ray. The mesh must leave out the back of the head."""
    return range_map(Mesh.of(to_chart(mesh.vertices), mesh.triangles), GRID)


def thumbnail(ranges: np.ndarray) -> np.ndarray:
    return ranges[::THUMBNAIL_STEP, ::THUMBNAIL_STEP].copy()


def extended(ranges: Floats) -> Floats:
    """The map with each empty node given the value of the nearest full one."""
    return ranges[tuple(distance_transform_edt(np.isnan(ranges), return_distances=False, return_indices=True))]


def grid_mesh(ranges: Floats, step: int) -> Mesh:
    """The surface through every `step`-th node of a map, wound anticlockwise as seen from outside."""
    nodes = np.zeros(GRID.shape, bool)
    nodes[::step, ::step] = True
    coarse = ranges[::step, ::step]
    corner = np.arange(coarse.size).reshape(coarse.shape)[:-1, :-1].reshape(-1, 1)
    above = coarse.shape[1]
    triangles = (corner + np.array([0, 1, above + 1, 0, above + 1, above])).reshape(-1, 3)
    return crop(from_chart(places_of(nodes), coarse.ravel()), triangles, np.eye(4))[0]
