"""Which points lie under something, for the methods whose landmarks do not say."""

import numpy as np

from fastlm.detection.basis import Basis
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw, sample
from fastlm.geometry.view import View
from fastlm_kernels.arrays import Floats
from fastlm_kernels.diffuse import diffuse

VIEWS = tuple(View(yaw, 0, (0, 0, -60), (120, 110), 2.0) for yaw in (0, -50, 50))
IN_SIGHT = 2.5  # mm behind the fit's own range map, within which a view has a line to a point
THINNEST = 5.0  # mm in front of the fit: less is as often a feature that the model lacks
SMOOTHING = 2  # rounds, which drop a lone point at an occluding edge


def occlusion_of(scan: Mesh, basis: Basis, points: Floats) -> Floats:
    """(P,): how surely the scan lies over each fitted point, from 0 to 1, in most of the views that face it."""
    fitted, votes = Mesh.of(points, basis.triangles), np.zeros(len(points))
    for view in VIEWS:
        skin, own = sample(draw(fitted, view), view, points)
        gaps = sample(draw(scan, view), view, points)[0] - own
        # An occluder hides skin from every camera, so a view that looks in behind it finds no surface there.
        votes += (skin - own < IN_SIGHT) * (1.0 * (gaps > THINNEST) - (np.abs(gaps) <= THINNEST))
    return diffuse(np.repeat(votes[:, None] > 0, 4, axis=1).astype(np.float32), basis.rings, SMOOTHING)[:, 0]
