"""Telling skin from hair and collars, which would otherwise become part of the mean face.

The shipped model only says how far out the skin can lie. It gives no point of the new model its place.
"""

import numpy as np
from scipy.ndimage import map_coordinates

from fastlm.geometry.mesh import Mesh, crop
from fastlm.training.building.chart import GRID, ORIGIN, chart_map, extended, from_chart, places_of, thumbnail, to_chart
from fastlm.training.building.chart import THUMBNAIL_STEP as STEP
from fastlm_kernels.arrays import Floats

# Near the nose tip nearly anything is skin, however unusual. Further out, hair is likelier than a swelling.
FROM_NOSE, OUTWARD = (65.0, 85.0), (20.0, 3.0)  # mm, and the mm that skin may stand out at those distances
THICKNESS = 45.0  # mm below the limit: what lies deeper is the inside of the mouth or of the head


def skin_limit(fitted: Mesh) -> Floats:
    """A thumbnail of the greatest range at which a face can have skin, given the shipped model's fit to it."""
    ranges = extended(thumbnail(chart_map(fitted)))
    places = places_of(np.ones(GRID.shape, bool)).reshape(*GRID.shape, 2)
    distances = np.linalg.norm(from_chart(thumbnail(places).reshape(-1, 2), ranges.ravel()), axis=1)
    return (ranges + np.interp(distances, FROM_NOSE, OUTWARD).reshape(ranges.shape)).astype(np.float32)


def skin_of(mesh: Mesh, limit: Floats) -> Mesh:
    """The part of the mesh that is under the limit."""
    u, v, ranges = to_chart(mesh.vertices).T
    under = map_coordinates(limit, [(v + ORIGIN[1]) / STEP, (u + ORIGIN[0]) / STEP], order=1) - ranges
    kept = (under > 0) & (under < THICKNESS)
    return crop(np.where(kept[:, None], mesh.vertices, np.nan), mesh.triangles, np.eye(4))[0]
