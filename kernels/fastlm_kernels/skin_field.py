"""Telling tissue from air by a brightness that varies from place to place."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import inline, kernel

FIRM = 0.3  # of the way from the skin's level to air's or tissue's: the least of a cell whose side is settled


@inline
def _between(size: int, index: float, factor: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """The two blocks of `factor` voxels whose centres lie around a voxel's, and the weight of the second."""
    place = min(max((index + 0.5) / factor - 0.5, 0.0), size - 1.0)
    return np.uint64(place), np.uint64(min(int(place) + 1, size - 1)), np.float32(place - int(place))


@inline
def _interpolated(blocks: Floats, along_x: tuple, along_y: tuple, along_z: tuple) -> np.float32:
    (x0, x1, u), (y0, y1, v), (z0, z1, w) = along_x, along_y, along_z
    a = blocks[x0, y0, z0] + w * (blocks[x0, y0, z1] - blocks[x0, y0, z0])
    b = blocks[x0, y1, z0] + w * (blocks[x0, y1, z1] - blocks[x0, y1, z0])
    c = blocks[x1, y0, z0] + w * (blocks[x1, y0, z1] - blocks[x1, y0, z0])
    d = blocks[x1, y1, z0] + w * (blocks[x1, y1, z1] - blocks[x1, y1, z0])
    a, c = a + v * (b - a), c + v * (d - c)
    return a + u * (c - a)


@kernel
def block_brightness(cells: Floats, floor: Floats, ceiling: Floats, factors: Ints) -> Floats:
    """(2, ...) for each block of factors (3,) cells: their weighted sum, cut at its ceiling, and the weights.

    A weight rises from 0 at the block's floor to 1 an eighth of the way up, so that noise and ghosts count for little.
    """
    size_x, size_y, size_z = cells.shape
    blocks = np.zeros((2, -(-size_x // factors[0]), -(-size_y // factors[1]), -(-size_z // factors[2])), np.float32)
    block_of = (np.arange(size_z) // factors[2]).astype(np.uint32)
    for x in range(size_x):
        for y in range(size_y):
            i, j = x // factors[0], y // factors[1]
            row, sums, counts = cells[x, y], blocks[0, i, j], blocks[1, i, j]
            floors, ceilings = floor[i, j], ceiling[i, j]
            for z in range(size_z):
                if row[z] > floors[block_of[z]]:
                    k = block_of[z]
                    value = min(row[z], ceilings[k])
                    weight = min(8 * (value - floors[k]) / (ceilings[k] - floors[k]), 1)
                    sums[k] += weight * value
                    counts[k] += weight
    return blocks


@kernel
def above_levels(cells: Floats, levels: Floats, factors: Ints) -> Bools:
    """Which cells exceed levels, which has a value for each block of factors (3,) cells."""
    above = np.empty(cells.shape, np.bool_)
    line, blocks_z = (
        np.empty(levels.shape[2], np.float32),
        [_between(levels.shape[2], z, factors[2]) for z in range(cells.shape[2])],
    )
    for x in range(cells.shape[0]):
        along_x = _between(levels.shape[0], x, factors[0])
        for y in range(cells.shape[1]):
            along_y, row, out = _between(levels.shape[1], y, factors[1]), cells[x, y], above[x, y]
            for k in range(len(line)):
                line[k] = _interpolated(levels, along_x, along_y, (k, k, np.float32(0)))
            for z, (z0, z1, w) in enumerate(blocks_z):
                out[z] = row[z] > line[z0] + w * (line[z1] - line[z0])
    return above


@kernel
def levels_at(places: Floats, levels: Floats, factors: Ints) -> Floats:
    """The level at each of places (n, 3), in cells."""
    found = np.empty(len(places), np.float32)
    for row in range(len(places)):
        found[row] = _interpolated(
            levels,
            _between(levels.shape[0], places[row, 0], factors[0]),
            _between(levels.shape[1], places[row, 1], factors[1]),
            _between(levels.shape[2], places[row, 2], factors[2]),
        )
    return found


@kernel
def skin_field(cells: Floats, sides: Ints, first: Ints, levels: Floats, factors: Ints, black: float) -> Floats:
    """A field that is zero on the skin and positive outside, in a box of cells that starts at first (3,).

    sides gives each cell of the box as 0 if it may hold skin, 1 or -1 if it lies beside those on the outside or the
    inside, and anything else if it is of no interest, which makes the field NaN. The cells at the edge go on beyond it.
    """
    field = np.empty(sides.shape, np.float32)
    blocks_z = [_between(levels.shape[2], k + first[2], factors[2]) for k in range(sides.shape[2])]
    for i in range(sides.shape[0]):
        x, blocks_x = min(max(i + first[0], 0), len(cells) - 1), _between(len(levels), i + first[0], factors[0])
        for j in range(sides.shape[1]):
            blocks_y = _between(levels.shape[1], j + first[1], factors[1])
            row, line, out = cells[x, min(max(j + first[1], 0), cells.shape[1] - 1)], sides[i, j], field[i, j]
            out[:] = np.nan
            for k in range(len(line)):
                if abs(line[k]) <= 1:
                    level = _interpolated(levels, blocks_x, blocks_y, blocks_z[k])
                    value = (level - row[min(max(k + first[2], 0), len(row) - 1)]) / (level - black)
                    out[k] = line[k] * FIRM if line[k] and value * line[k] < FIRM else value
    return field
