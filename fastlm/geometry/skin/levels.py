"""How bright air is, and how bright tissue is from place to place."""

from dataclasses import dataclass

import numpy as np

from fastlm.geometry.skin.masks import units_in, within
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.skin_field import block_brightness

SAMPLE_SPACING = 6.0  # mm: of the cells that the global levels are taken from, and the size of a block
CLEAR = 15.0  # mm from plain tissue: air this far out holds little of a faint nose
FEWEST_CLEAR = 50  # samples
GHOSTS = 98  # the percentile of clear air that covers its noise, ghosts and foam
NEIGHBOURS = 0.2  # the weight of the blocks on each side of one
SOFT_TISSUE, UNIFORM = (880, 1200), 90  # in CT: how far above air it is, and how little it varies
# The rest are shares of the way from air to typical tissue.
FLOORS = (0.1, 0.35)  # the limits of the level below which nothing counts as tissue
HEADROOM = 1.3  # times the ghosts' level
CEILING = 1.6  # fat, bone and metal count as no brighter than this


@dataclass(frozen=True, eq=False)
class Levels:
    air: float
    floor: float  # nothing darker is tissue
    tissue: Floats  # the mean of the tissue around each block, which follows an MR coil's uneven sensitivity
    block: Ints  # (3,): the cells in a block
    is_ct: bool  # whether the values are plainly Hounsfield units, with any offset

    def at(self, share: float) -> Floats:
        """For each block, the value this far from air to tissue."""
        return np.maximum(self.air + share * (self.tissue - self.air), self.floor).astype(np.float32)


def find_levels(cells: Floats, spacing: Floats) -> Levels | None:
    """None if all is alike. Cells are NaN where nothing was imaged."""
    block = units_in(SAMPLE_SPACING, spacing)
    sample = cells[:: block[0], :: block[1], :: block[2]].astype(np.float64)
    split = _split(sample[np.isfinite(sample)])
    if split is None:
        return None
    dark, bright = sample <= split, sample > split
    clear = sample[dark & ~within(bright, spacing * block, CLEAR)]
    if len(clear) < FEWEST_CLEAR:
        clear = np.sort(sample[dark])[: dark.sum() // 2 + 1]
    air, ghosts = np.percentile(clear, [50, GHOSTS])
    contrast = np.median(sample[bright]) - air
    floor = air + contrast * np.clip(HEADROOM * (ghosts - air) / contrast, *FLOORS)
    blocks = block_brightness(cells, floor, air + CEILING * contrast, block)
    for axis in (1, 2, 3):
        rows = np.arange(blocks.shape[axis])
        beside = blocks.take(rows - 1, axis, mode="clip") + blocks.take(rows + 1, axis, mode="clip")
        blocks += np.float32(NEIGHBOURS) * beside
    tissue = (blocks[0] + 1e-4 * float(air + contrast)) / (blocks[1] + 1e-4)  # typical, where there is none
    is_ct = SOFT_TISSUE[0] < contrast < SOFT_TISSUE[1] and np.ptp(np.percentile(sample[bright], [35, 60])) < UNIFORM
    return Levels(float(air), float(floor), tissue, block, bool(is_ct))


def _split(values: Floats) -> float | None:
    """Otsu's threshold. On square roots, it parts air from tissue, and not soft tissue from bone or fat."""
    if len(values) < 2:
        return None
    values = np.sort(values)
    low, high = values[len(values) // 200], values[-1 - len(values) // 500]
    if not low < high:
        return None
    roots = np.sqrt(np.clip(values, low, high) - low)
    below = np.arange(1, len(values))
    between = np.cumsum(roots - roots.mean())[:-1] ** 2 / (below * (len(values) - below))
    return float(max(values[between.argmax()], low))
