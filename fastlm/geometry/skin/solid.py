"""From cells of tissue to one solid head, without its cavities and without what it rests on."""

import numpy as np

from fastlm.geometry.skin.masks import ONE, painted, regions, touching, within
from fastlm_kernels.arrays import Bools, Floats, Ints

BALL = 8.0  # mm: the radius of a ball that rolls over the skin. It enters no nostril, ear canal or parted lips.
CREASE_STEPS = 2  # cells of air beyond the ball's reach that are still outside, as beside the nose
BULK = 11.0  # mm: half the thickness that a head has, and a headrest or a table has not
APPENDAGES = 38.0  # mm from the middle of the bulk's outermost layer: a nose or an ear ends within this
LEAST_SHELL = 0.1  # of the brain's volume: a scalp that nothing joins to it
RIVALS = 8  # of the largest pieces may be that scalp; mere noise has thousands of like size
SHEET, CONTACT = 5.0, 2.5  # mm: half the thickest cradle's wall, and how much of it is kept where it touches
CRADLE_SPAN, CRADLE_VOLUME = 100.0, 40_000.0  # mm in two directions, and mm cubed: a nose with its septum has less


def solid_head(tissue: Bools, spacing: Floats, is_ct: bool) -> tuple[Bools, Ints] | None:
    """The head within a box of cells that may reach beyond the volume, and that box's first cell. None if none."""
    if not tissue.any():
        return None
    runs = _head_runs(tissue)
    low, high = _box(runs)
    margin = np.maximum(np.floor(BALL / spacing).astype(np.int64) + 2, 4)
    first = low - margin
    tissue = painted((runs - first[[0, 1, 2, 2]]).astype(np.int32), tuple(high + margin - first))
    if is_ct:  # MRI shows no cradle, and its scalp is such a sheet
        tissue &= ~_cradle(tissue, spacing)
    solid = ~_outside(tissue, spacing)
    near = _near_bulk(solid, spacing)
    return None if near is None else (solid & near, first)


def sides_of(solid: Bools) -> Ints:
    """0 for the cells at the solid's boundary, then 1 and 2 going out from those, and -1 and -2 going in."""
    near_solid, near_outside = touching(solid), touching(~solid)
    outward = (~near_solid).view(np.int8) + ~touching(near_solid)
    return outward - ~near_outside - ~touching(near_outside)


def _head_runs(tissue: Bools) -> Ints:
    """The largest piece, and any that encloses it."""
    runs, labels, sizes = regions(tissue)
    low, high = _box(runs[labels == sizes.argmax()])
    large = [label for label in np.argsort(-sizes, kind="stable")[:RIVALS] if sizes[label] >= LEAST_SHELL * sizes.max()]
    boxes = {label: _box(runs[labels == label]) for label in large}
    return runs[
        np.isin(labels, [label for label, box in boxes.items() if (box[0] <= low).all() and (box[1] >= high).all()])
    ]


def _box(runs: Ints) -> tuple[Ints, Ints]:
    return runs[:, :3].min(axis=0).astype(np.int64), runs[:, [0, 1, 3]].max(axis=0) + np.array([1, 1, 0])


def _cradle(tissue: Bools, spacing: Floats) -> Bools:
    """Large thin sheets, which would hide the skin that they hug."""
    thick = within(~within(~tissue, spacing, SHEET), spacing, SHEET + CONTACT)
    runs, labels, sizes = regions(tissue & ~thick)
    large = np.flatnonzero(sizes * spacing.prod() > CRADLE_VOLUME)
    sheets = [one for one in large if np.median(np.ptp(_box(runs[labels == one]), axis=0) * spacing) > CRADLE_SPAN]
    return painted(runs[np.isin(labels, sheets)], tissue.shape)


def _outside(tissue: Bools, spacing: Floats) -> Bools:
    runs, labels, _ = regions(~within(tissue, spacing, BALL))
    outside = within(painted(runs[labels == 0], tissue.shape), spacing, BALL)  # the first run starts in a corner
    for _ in range(CREASE_STEPS):
        outside = within(outside, ONE, 1.0) & ~tissue
    return outside


def _near_bulk(solid: Bools, spacing: Floats) -> Bools | None:
    steps = np.where(spacing < 3, 2, 1)  # half the resolution will do
    runs, labels, sizes = regions(~within(~solid[:: steps[0], :: steps[1], :: steps[2]], spacing * steps, BULK))
    if len(runs) == 0:
        return None
    shape = tuple(-(-np.array(solid.shape) // steps))
    near = within(painted(runs[labels == sizes.argmax()], shape), spacing * steps, APPENDAGES)
    for axis in (2, 1, 0):
        near = near.repeat(steps[axis], axis)
    return near[: solid.shape[0], : solid.shape[1], : solid.shape[2]]
