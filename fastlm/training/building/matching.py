"""Coarse-to-fine matching of surface patches by their bending energy (Gilani et al., section 2.3)."""

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from fastlm.training.building.chart import ORIGIN, from_chart, grid_mesh, ranges_at, to_chart
from fastlm.training.building.sampling import seed_points
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.match_patches import match_patches

COARSE_SEARCH, FINE_SEARCH = 40.0, 5.0  # mm, as in the paper
COARSE_STEP, FINE_STEP = 7.0, 4.5  # mm between a patch's points
PATCH_RADIUS = 2.5  # steps, which gives 21 points
BLUR = 0.5  # steps: a patch's points must not alias the detail between them
SEED_GRID = 2  # mm between the vertices of the mesh on which a scan's seeds are drawn
NEIGHBOURS = 24  # matches that vouch for each
DISAGREEMENT = 3.0  # mm between a match's displacement and the median of its neighbours'


def disc(radius: float) -> Floats:
    """The whole-numbered points (m, 2) within `radius` of the origin."""
    square = np.mgrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1].reshape(2, -1).T
    return np.ascontiguousarray(square[np.hypot(*square.T) <= radius], np.float64)


def blurred_maps(ranges: Floats) -> tuple[Floats, Floats]:
    """A map as the coarse and the fine patches see it."""
    known = np.isfinite(ranges)
    stack = np.array([np.where(known, ranges, 0), known], np.float32)
    sums = [gaussian_filter(stack, BLUR * step, truncate=2.5, axes=(1, 2)) for step in (COARSE_STEP, FINE_STEP)]
    coarse, fine = (total / np.where(known, weight, np.float32(np.nan)) for total, weight in sums)
    return coarse, fine


def match_seeds(seeds: Floats, source: tuple[Floats, Floats], ranges: Floats, search: float = COARSE_SEARCH) -> Floats:
    """Where seeds (S, 3) of the face whose `blurred_maps` are `source` lie on a map; NaN where no patch is alike."""
    target, mesh = blurred_maps(ranges), grid_mesh(ranges, SEED_GRID)
    theirs = mesh.vertices[seed_points(mesh, len(seeds))]
    ours = to_chart(seeds)[:, :2].astype(np.float64) + ORIGIN
    near = cdist(seeds, theirs) < search
    candidates = (to_chart(theirs)[:, :2] + ORIGIN)[np.nonzero(near)[1]]
    coarse = _best(source[0], target[0], COARSE_STEP, ours, near.sum(axis=1), candidates)
    around = disc(FINE_SEARCH)
    fine = _best(source[1], target[1], FINE_STEP, ours, np.full(len(ours), len(around)), coarse[:, None] + around)
    return from_chart(fine - ORIGIN, ranges_at(ranges, fine - ORIGIN))


def _best(source: Floats, target: Floats, step: float, seeds: Floats, counts: np.ndarray, candidates: Floats) -> Floats:
    best, starts = np.empty((len(seeds), 3)), np.concatenate([[0], np.cumsum(counts)])
    places = np.ascontiguousarray(candidates.reshape(-1, 2), np.float64)
    match_patches(source, target, step * disc(PATCH_RADIUS), np.ascontiguousarray(seeds), starts, places, best)
    return best[:, :2]


def agreeing(seeds: Floats, matches: Floats) -> Bools:
    """The matches that moved as their neighbours did. The second vote is among those that the first left."""
    shifts = matches - seeds
    kept = np.isfinite(shifts.sum(axis=1))
    for tolerance in (2 * DISAGREEMENT, DISAGREEMENT):
        if kept.sum() <= NEIGHBOURS:
            return np.zeros(len(seeds), bool)
        neighbours = KDTree(seeds[kept]).query(seeds[kept], k=NEIGHBOURS + 1)[1][:, 1:]
        kept[kept] = np.linalg.norm(shifts[kept] - np.median(shifts[kept][neighbours], axis=1), axis=1) < tolerance
    return kept
