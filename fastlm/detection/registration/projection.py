"""Laying fitted points on the scan, wherever it shows skin."""

import numpy as np

from fastlm.detection.basis import Basis
from fastlm.detection.registration.correspondences import correspondences, robust_weights
from fastlm.geometry.closest import SurfaceIndex
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.diffuse import diffuse
from fastlm_kernels.folds import mark_folds
from fastlm_kernels.normals import vertex_normals

REACH = 8.0  # mm: the furthest that bare skin lies from the constrained fit, on the most unusual face
LAST_GAP = 3.0  # mm: what may remain after the smooth step. More is a spike, a nostril or a strand of hair.
SMOOTHING = 5  # rounds, which spread a gap over about 5 mm
AGREEMENT = 0.25  # low, as one triangle of a noisy scan may face almost anywhere
COVERED = 0.35  # the probability from which a point is never laid on the scan
LIKELY_COVERED = 0.7 * COVERED  # and from which one that is not on it counts as covered, and not as outside
FADING = 0.015  # a weight below which a smoothed gap fades, so that a hole's rim does not drag its middle
RELAXATION = 0.6  # how far each repair moves a folded point towards its neighbours
LEAST_FACING = 0.05  # the cosine with the mean face's triangle, below which a triangle counts as folded
REPAIRS_ON_SCAN, REPAIRS = 4, 30


def project(index: SurfaceIndex, basis: Basis, fitted: Floats, no_skin: Floats) -> tuple[Floats, Bools, Bools]:
    """Close the gaps smoothly, so that the mesh keeps its spacing, then project, then undo any fold.

    `no_skin` (P,) is the probability that the scan has something else in a point's place. Gives the points, and which
    are seen and observed, as in `Fit`.
    """
    normals = vertex_normals(fitted, basis.triangles)
    # The likelier an occlusion, the less a surface in front of the fit is taken for skin.
    bare = np.maximum(1 - no_skin / np.float32(COVERED), 0)
    rows = np.arange(0, len(fitted), 2)  # smoothing fills in the others
    gaps = correspondences(index, fitted.take(rows, axis=0), normals.take(rows, axis=0), REACH, AGREEMENT)[1]
    weights = robust_weights(gaps, REACH) * _is_skin(gaps, bare[rows])
    sums = np.zeros((len(fitted), 4), np.float32)
    sums[rows, :3], sums[rows, 3] = (
        normals.take(rows, axis=0) * np.where(weights > 0, gaps * weights, 0)[:, None],
        weights,
    )
    sums = diffuse(sums, basis.rings, SMOOTHING)
    step = sums[:, :3] / (sums[:, 3:] + np.float32(FADING))
    smooth = fitted + step

    closest, gaps = correspondences(index, smooth, normals, LAST_GAP, 0.0)
    gaps += np.einsum("ij,ij->i", step, normals)
    seen = _is_skin(gaps, bare)
    observed = seen.copy()
    points = np.where(observed[:, None], closest.points, smooth)
    for repair in range(REPAIRS):
        marked = np.zeros(len(points), bool)
        mark_folds(points, basis.triangles, basis.facing, LEAST_FACING, marked)
        rows = np.flatnonzero(marked)
        if len(rows) == 0:
            break
        rings = basis.rings[rows]
        points[rows] += RELAXATION * (
            basis.mean[rows] + (points[rings] - basis.mean[rings]).mean(axis=1) - points[rows]
        )
        if repair < REPAIRS_ON_SCAN:
            rows = rows[observed[rows]]
            again = index.closest(points[rows], LAST_GAP, closest.triangles[rows])
            points[rows], observed[rows] = again.points, again.found
        else:
            observed[rows] = False
    return points, seen, observed


def _is_skin(gaps: Floats, bare: Floats) -> Bools:
    return (gaps < REACH * bare * bare) & (gaps > -REACH * bare)
