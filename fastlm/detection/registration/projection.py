"""Laying fitted points on the scan, wherever it shows skin."""

from typing import NamedTuple

import numpy as np

from fastlm.detection.basis import Basis
from fastlm.detection.registration.correspondences import correspondences, robust_weights
from fastlm.geometry.closest import SurfaceIndex
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.close_gaps import COVERED, REACH, lay_on_skin, step_by, weighed_gaps
from fastlm_kernels.diffuse import diffuse
from fastlm_kernels.folds import fold_corners, relax
from fastlm_kernels.normals import vertex_normals

SAMPLED = 4  # of so many points, one looks for the scan at first: smoothing fills in the others
LAST_GAP = 3.0  # mm: what may remain after the smooth step. More is a spike, a nostril or a strand of hair.
SMOOTHING = 5  # rounds, which spread a gap over about 5 mm
AGREEMENT = 0.25  # low, as one triangle of a noisy scan may face almost anywhere
LIKELY_COVERED = 0.7 * COVERED  # the probability from which a point off the scan is covered, and not outside
FADING = 0.03  # a weight below which a smoothed gap fades, so that a hole's rim does not drag its middle
RELAXATION = 0.6  # how far each repair moves a folded point towards its neighbours
LEAST_FACING = 0.05  # the cosine with the mean face's triangle, below which a triangle counts as folded
REPAIRS_ON_SCAN, REPAIRS_ALONE, REPAIRS = 4, 20, 40


class Projection(NamedTuple):
    points: Floats  # these three are as in `Fit`
    seen: Bools
    observed: Bools
    triangles: Ints  # (P,): the scan's triangle under each point, or -1


def project(index: SurfaceIndex, basis: Basis, fitted: Floats, no_skin: Floats) -> Projection:
    """Close the gaps smoothly, so that the mesh keeps its spacing, then project, then undo any fold.

    `no_skin` (P,) is the probability that the scan has something else in a point's place.
    """
    normals, rows = vertex_normals(fitted, basis.triangles), np.arange(0, len(fitted), SAMPLED)
    gaps = correspondences(index, fitted.take(rows, axis=0), normals.take(rows, axis=0), REACH, AGREEMENT)[1]
    sums = diffuse(weighed_gaps(rows, gaps, robust_weights(gaps, REACH), normals, no_skin), basis.rings, SMOOTHING)
    points = step_by(fitted, sums, FADING / SAMPLED)
    closest, gaps = correspondences(index, points, normals, LAST_GAP, 0.0)
    seen = lay_on_skin(fitted, points, normals, closest.points, gaps, no_skin)
    return Projection(points, seen, _unfold(index, basis, points, seen.copy()), closest.triangles)


def _unfold(index: SurfaceIndex, basis: Basis, points: Floats, observed: Bools) -> Bools:
    """Moves the points, and gives those of the observed ones that are still on the scan."""
    moved = np.ones(len(points), bool)
    for repair in range(REPAIRS):
        moved = fold_corners(points, basis.triangles, basis.facing, LEAST_FACING, moved)
        if repair >= REPAIRS_ALONE:  # a knot that its own corners cannot undo
            moved[basis.rings[moved]] = True
        rows = moved.nonzero()[0]
        if len(rows) == 0:
            break
        points[rows] = relax(points, rows, basis.mean, basis.rings, RELAXATION)
        if repair < REPAIRS_ON_SCAN:
            rows = rows[observed[rows]]
            again = index.closest(points[rows], LAST_GAP)
            points[rows], observed[rows] = again.points, again.found
        else:
            observed[rows] = False
    return observed
