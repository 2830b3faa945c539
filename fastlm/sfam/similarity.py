"""What the occlusion classifier sees: histograms of similarity to bare skin (equations 10 and 11), and covers."""

from functools import lru_cache

import numpy as np

from fastlm.model import Template
from fastlm.model.features import Regions
from fastlm.sfam.appearance import LIMIT, centred, components
from fastlm.sfam.maps import depth_at, range_grids, skin_rows
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.similarity import similarity_maps

REGION, STRIDE = 50, 3  # mm. Windows 1 mm apart are nearly the same, and would cost nine times as much.
REGION_RELIEF = 45.0  # mm: a region is wide, and holds the nose or a hand
REGION_MODES = 10
BINS, CROWDING = 50, 3  # bin edges are 1 - 2 t^CROWDING, for even steps of t
NEIGHBOURHOOD = 14.0  # mm: the standard deviation of the weights that pool points round a region's centre
HEIGHTS = np.array([2.0, 4.0, 8.0, 16.0])  # mm in front of the fit: from a thin frame to a hand
POOLED_SPACING = 3.0  # mm: close enough to meet a spectacle frame


def learn_regions(patches: Floats, centres: Floats) -> Regions:
    """From bare faces' range patches (n, R, 15, 15)."""
    means = centred(patches).mean(axis=0)
    rows = (centred(patches) - means).reshape(*patches.shape[:2], -1).swapaxes(0, 1) / np.float32(np.sqrt(len(patches)))
    modes, deviations = map(np.array, zip(*(components(one, REGION_MODES, 1.0) for one in rows), strict=True))
    return Regions(centres.astype(np.float32), means, modes.reshape(*modes.shape[:2], *means.shape[1:]), deviations)


def histograms(regions: Regions, depth: Floats) -> Floats:
    """(R * BINS,): the roots of the bins' shares, between which Euclidean distance treats rare bins fairly."""
    count, side = len(regions.centres), (REGION - regions.means.shape[1]) // STRIDE + 1
    maps = np.empty((count, side, side), np.float32)
    grids = range_grids(depth, regions.centres, REGION, REGION_RELIEF)
    similarity_maps(grids, regions.means, regions.modes, np.float32(LIMIT) * regions.deviations, STRIDE, maps)
    steps = np.fmin(np.fmax((1 - maps.reshape(count, -1)) / 2, 0) ** (1 / CROWDING) * BINS, BINS - 1).astype(int)
    return np.sqrt(np.bincount((steps + BINS * np.arange(count)[:, None]).ravel(), minlength=count * BINS) / side**2)


def covers(regions: Regions, template: Template, depth: Floats, modelled: Floats, covered: Bools) -> Floats:
    """For each region, the roots of the shares of the dense fit that lie under each of HEIGHTS, or count as covered."""
    rows, pooling = pooling_of(regions, template)
    gaps = depth_at(depth, modelled[rows]) - modelled[rows, 2]
    signs = np.vstack([gaps > HEIGHTS[:, None], np.isnan(gaps), covered[rows]]).astype(np.float32)
    return np.sqrt(signs @ pooling).ravel()


@lru_cache(maxsize=4)
def pooling_of(regions: Regions, template: Template) -> tuple[Ints, Floats]:
    """(rows of the template (n,), weights (n, R) that average them round each region's centre)."""
    rows = skin_rows(template, POOLED_SPACING)
    weights = nearness(template.vertices[rows], regions.centres)
    return rows, (weights / weights.sum(axis=0)).astype(np.float32)


def nearness(points: Floats, centres: Floats) -> Floats:
    """Weights (n, R), all above 0, that fall with the distance as seen from the front."""
    squares = ((points[:, None, :2] - centres[:, :2]) ** 2).sum(axis=2)
    return np.exp(-np.minimum(squares / (2 * NEIGHBOURHOOD**2), 30))
