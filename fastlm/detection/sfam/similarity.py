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
from fastlm_kernels.lanes import WIDTH
from fastlm_kernels.similarity import window_similarities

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
    bins, maps = (
        regions.layout.bins,
        similarity_maps(regions, front.range_grids(regions.centres, regions.layout.side, regions.layout.relief)),
    )
    steps = np.fmin(np.fmax((1 - maps) / 2, 0) ** (1 / regions.layout.crowding) * bins, bins - 1).astype(int)
    counts = np.bincount((steps + bins * np.arange(len(maps))[:, None]).ravel(), minlength=len(maps) * bins)
    return np.sqrt(counts / maps.shape[1])


def similarity_maps(regions: Regions, grids: Floats) -> Floats:
    """(R, windows): how like bare skin each window of the regions' grids (R, side, side) is."""
    count, corners, table, own, limits = _windows(regions)
    return window_similarities(grids, regions.layout.patch, corners, table, own, limits)[:, :count]


@lru_cache(maxsize=4)
def _windows(regions: Regions) -> tuple[int, Ints, Floats, Floats, Floats]:
    """Their number, and the rest of the kernel's arguments."""
    layout = regions.layout
    starts = np.arange(0, layout.side - layout.patch + 1, layout.stride, dtype=np.int32)
    corners = np.add.outer(starts * layout.side, starts).ravel()
    rows = np.concatenate([regions.means[:, None], regions.modes], axis=1, dtype=np.float32)
    rows = np.pad(rows.reshape(*rows.shape[:2], -1), ((0, 0), (0, -rows.shape[1] % WIDTH), (0, 0)))
    own, limits = np.einsum("rkn,rn->rk", rows, rows[:, 0]), np.float32(LIMIT) * regions.deviations
    return len(corners), np.pad(corners, (0, -len(corners) % WIDTH)), rows.swapaxes(1, 2).copy(), own, limits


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
