"""How bright air is, and how bright tissue is from place to place."""

from dataclasses import dataclass

import numpy as np

from fastlm.geometry.skin.masks import units_in, within
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.skin_field import block_brightness

SAMPLE_SPACING = 6.0  # mm: of the cells that the global levels are taken from, and the size of a block
CLEAR = 15.0  # mm from plain tissue: air this far out holds little of a faint nose
APART = 7.0  # mm from plain tissue: beyond its blurred edge
FEWEST_SAMPLES = 50  # that a level or a trend is taken from
MOST_GAIN, GAIN_ROUNDS = 4.0, 3  # the factor by which a trend may brighten or darken, and how often it is fitted
GHOSTS = 98  # the percentile of clear air that covers its noise, ghosts and foam
NEIGHBOURS = 0.2  # the weight of the blocks on each side of one
SOFT_TISSUE, UNIFORM = (880, 1200), 90  # in CT: how far above air it is, and how little it varies
# The rest are shares of the way from air to typical tissue.
FLOORS = (0.1, 0.35)  # the limits of the level below which nothing counts as tissue
HEADROOM, NOISE_HEADROOM = 1.3, 1.4  # times the ghosts' level, and times the mean of the air nearby
CEILING = 1.15  # fat, bone and metal count as no brighter than this
ROUGH = 0.25  # of the way to the tissue nearby: a cell that holds some of it
CT_EDGE, OTHER_EDGE = 0.5, 0.46  # and the skin itself, which MRI shows darker than what lies under it


@dataclass(frozen=True, eq=False)
class Levels:
    black: float  # about the lowest value
    air: Floats  # for each block
    floor: Floats  # nothing darker is tissue
    tissue: Floats  # the mean of the tissue around each block, which follows an MR coil's uneven sensitivity
    block: Ints  # (3,): the cells in a block
    is_ct: bool  # whether the values are plainly Hounsfield units, with any offset

    @property
    def rough(self) -> Floats:
        """For each block, the least value of a cell that holds tissue."""
        return self._at(ROUGH)

    @property
    def edge(self) -> Floats:
        """For each block, the value on the skin."""
        return self._at(CT_EDGE if self.is_ct else OTHER_EDGE)

    def _at(self, share: float) -> Floats:
        return np.maximum(self.air + share * (self.tissue - self.air), self.floor).astype(np.float32)


def find_levels(cells: Floats, spacing: Floats) -> Levels | None:
    """None if all is alike. Cells are NaN where nothing was imaged."""
    block = units_in(SAMPLE_SPACING, spacing)
    sample = cells[:: block[0], :: block[1], :: block[2]].astype(np.float64)
    if (split := _split(sample)) is None:
        return None
    black = float(np.nanpercentile(sample, 0.5))
    dimmer, soft, brighter = np.percentile(sample[sample > split], [35, 50, 60])
    is_ct = SOFT_TISSUE[0] < soft - np.median(sample[sample <= split]) < SOFT_TISSUE[1] and brighter - dimmer < UNIFORM
    gain = np.ones(sample.shape) if is_ct else _gain(sample - black)
    sample = (sample - black) / gain
    if (split := _split(sample)) is None:
        return None
    air, floor, typical, ceiling = (black + gain * level for level in _evened_levels(sample, split, spacing * block))
    if is_ct:  # its tissue is alike everywhere, and a local mean is lowered by the cells that are partly air
        return Levels(black, air, floor, typical, block, True)
    blocks = block_brightness(cells, floor.astype(np.float32), ceiling.astype(np.float32), block)
    tissue = _local_mean(blocks, NEIGHBOURS, typical)
    return Levels(black, air, floor, tissue, block, False)


def _local_mean(sums: Floats, neighbours: float, default: Floats | float, rounds: int = 1) -> Floats:
    """From weighted sums and their weights (2, ...), with those of the neighbours; `default` where there are none."""
    for axis in (1, 2, 3) * rounds:
        rows = np.arange(sums.shape[axis])
        beside = sums.take(rows - 1, axis, mode="clip") + sums.take(rows + 1, axis, mode="clip")
        sums = sums + np.float32(neighbours) * beside
    return (sums[0] + 1e-4 * default) / (sums[1] + 1e-4)


def _evened_levels(sample: Floats, split: float, spacing: Floats) -> list[Floats]:
    """Air, the floor, typical tissue and the ceiling."""
    dark, bright = sample <= split, sample > split
    clear = sample[dark & ~within(bright, spacing, CLEAR)]
    if len(clear) < FEWEST_SAMPLES:
        clear = np.sort(sample[dark])[: dark.sum() // 2 + 1]
    air, ghosts = np.percentile(clear, [50, GHOSTS])
    contrast = np.median(sample[bright]) - air
    # A scanner that evens out its coil's sensitivity amplifies the noise where that is low.
    apart = dark & ~within(bright, spacing, APART)
    nearby = _local_mean(np.array([np.where(apart, sample, 0), apart], np.float32), 1.0, air, rounds=2)
    highest = np.maximum(HEADROOM * (ghosts - air), NOISE_HEADROOM * (nearby - air))
    return [air + contrast * share for share in (0, np.clip(highest / contrast, *FLOORS), 1, CEILING)]


def _gain(sample: Floats) -> Floats:
    """The exponential trend in the tissue's brightness, as when the coil lies only behind the head."""
    gain, some = np.ones(sample.shape), np.s_[::2, ::2, ::2]
    for _ in range(GAIN_ROUNDS):  # each brings more of the dark side above the threshold
        evened = sample[some] / gain[some]
        if (split := _split(evened)) is None or (bright := evened > max(split, 0)).sum() < FEWEST_SAMPLES:
            break
        places, logs = 2.0 * np.argwhere(bright), np.log(sample[some][bright])
        middle = places.mean(axis=0)
        slopes = np.linalg.lstsq(places - middle, logs - logs.mean(), rcond=None)[0]
        x, y, z = np.ix_(*(np.exp((np.arange(sample.shape[axis]) - middle[axis]) * slopes[axis]) for axis in range(3)))
        gain = np.clip(x * y * z, 1 / MOST_GAIN, MOST_GAIN)
    return gain


def _split(values: Floats) -> float | None:
    """Otsu's threshold. On square roots, it parts air from tissue, and not soft tissue from bone or fat."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < 2:
        return None
    low, high = values[len(values) // 200], values[-1 - len(values) // 500]
    if not low < high:
        return None
    roots = np.sqrt(np.clip(values, low, high) - low)
    below = np.arange(1, len(values))
    between = np.cumsum(roots - roots.mean())[:-1] ** 2 / (below * (len(values) - below))
    split = float(max(values[between.argmax()], low))
    return split if split < values[-1] else None
