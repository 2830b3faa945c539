"""What the occlusion classifier sees: histograms of similarity to bare skin (equations 10 and 11), and covers."""

from functools import lru_cache

import numpy as np

from fastlm.detection.sfam.appearance import LIMIT, centred
from fastlm.detection.sfam.maps import Maps, skin_rows
from fastlm.geometry.pca import principal_axes
from fastlm.model import Template
from fastlm.model.features import Regions
from fastlm.model.layouts import RegionsLayout
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.similarity import similarity_maps

REGION_MODES = 10


def learn_regions(patches: Floats, centres: Floats, layout: RegionsLayout) -> Regions:
    """From bare faces' range patches (n, R, patch, patch)."""
    means = centred(patches).mean(axis=0)
    rows = (centred(patches) - means).reshape(*patches.shape[:2], -1).swapaxes(0, 1) / np.float32(np.sqrt(len(patches)))
    modes, deviations = map(np.array, zip(*(principal_axes(one, REGION_MODES) for one in rows), strict=True))
    return Regions(
        layout, centres.astype(np.float32), means, modes.reshape(*modes.shape[:2], *means.shape[1:]), deviations
    )


def histograms(regions: Regions, front: Maps) -> Floats:
    """(R * bins,): the roots of the bins' shares, between which Euclidean distance treats rare bins fairly."""
    layout, bins = regions.layout, regions.layout.bins
    count, side = len(regions.centres), (layout.side - layout.patch) // layout.stride + 1
    maps = np.empty((count, side, side), np.float32)
    grids = front.range_grids(regions.centres, layout.side, layout.relief)
    similarity_maps(grids, regions.means, regions.modes, np.float32(LIMIT) * regions.deviations, layout.stride, maps)
    steps = np.fmin(np.fmax((1 - maps.reshape(count, -1)) / 2, 0) ** (1 / layout.crowding) * bins, bins - 1).astype(int)
    return np.sqrt(np.bincount((steps + bins * np.arange(count)[:, None]).ravel(), minlength=count * bins) / side**2)


def occlusion_shares(regions: Regions, template: Template, front: Maps, modelled: Floats, covered: Bools) -> Floats:
    """For each region, the roots of the shares of the dense fit that lie under each height, or count as covered."""
    rows, pooling = pooling_of(regions, template)
    gaps = front.depth_at(modelled[rows]) - modelled[rows, 2]
    marks = np.vstack([gaps > np.array(regions.layout.heights)[:, None], np.isnan(gaps), covered[rows]]).astype(
        np.float32
    )
    return np.sqrt(marks @ pooling).ravel()


@lru_cache(maxsize=4)
def pooling_of(regions: Regions, template: Template) -> tuple[Ints, Floats]:
    """(rows of the template (n,), weights (n, R) that average them round each region's centre)."""
    rows = skin_rows(template, regions.layout.view, regions.layout.pooled_spacing)
    weights = nearness(template.vertices[rows], regions)
    return rows, (weights / weights.sum(axis=0)).astype(np.float32)


def nearness(points: Floats, regions: Regions) -> Floats:
    """Weights (n, R), all above 0, that fall with the distance as seen from the front."""
    squares = ((points[:, None, :2] - regions.centres[:, :2]) ** 2).sum(axis=2)
    return np.exp(-np.minimum(squares / (2 * regions.layout.neighbourhood**2), 30))
