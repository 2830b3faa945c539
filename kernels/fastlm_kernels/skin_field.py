"""Telling tissue from air by a brightness that varies from place to place."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import inline, kernel

PLAY = 1.75  # cells that the skin may lie from the rough one; deeper nostrils and ear canals are capped there
PLAIN = 0.7  # of the way from the skin's value to air's or tissue's: a cell this far on holds no skin


@inline
def _between(size: int, index: int, factor: int) -> tuple[np.uint64, np.uint64, np.float32]:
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
def block_brightness(cells: Floats, floor: float, ceiling: float, factors: Ints) -> Floats:
    """(2, ...) for each block of factors (3,) cells: the sum of those above floor, cut at ceiling, and their number."""
    size_x, size_y, size_z = cells.shape
    blocks = np.zeros((2, -(-size_x // factors[0]), -(-size_y // factors[1]), -(-size_z // factors[2])), np.float32)
    block_of = (np.arange(size_z) // factors[2]).astype(np.uint32)
    for x in range(size_x):
        for y in range(size_y):
            i, j = x // factors[0], y // factors[1]
            row, sums, counts = cells[x, y], blocks[0, i, j], blocks[1, i, j]
            for z in range(size_z):
                if row[z] > floor:
                    sums[block_of[z]] += min(row[z], ceiling)
                    counts[block_of[z]] += 1
    return blocks


@kernel
def above_levels(cells: Floats, levels: Floats, factors: Ints) -> Bools:
    """Which cells exceed levels, which has a value for each block of factors (3,) cells."""
    above = np.empty(cells.shape, np.bool_)
    lowest, highest = levels.min(), levels.max()
    for x in range(cells.shape[0]):
        along_x = _between(levels.shape[0], x, factors[0])
        for y in range(cells.shape[1]):
            along_y, row, out = _between(levels.shape[1], y, factors[1]), cells[x, y], above[x, y]
            for z in range(len(row)):
                out[z] = row[z] > highest
                if lowest < row[z] <= highest:
                    out[z] = row[z] > _interpolated(levels, along_x, along_y, _between(levels.shape[2], z, factors[2]))
    return above


@inline
def _smoothed(voxels: np.ndarray, x: int, y: int, z: int, weights: Floats) -> np.float32:
    size_x, size_y, size_z = voxels.shape
    before, at, after = np.uint64(max(z - 1, 0)), np.uint64(z), np.uint64(min(z + 1, size_z - 1))
    total = np.float32(0)
    for a in range(3):
        i = np.uint64(min(max(x + a - 1, 0), size_x - 1))
        for b in range(3):
            j = np.uint64(min(max(y + b - 1, 0), size_y - 1))
            sides = np.float32(voxels[i, j, before]) + np.float32(voxels[i, j, after])
            total += (
                weights[0, a] * weights[1, b] * (weights[2, 0] * sides + weights[2, 1] * np.float32(voxels[i, j, at]))
            )
    return total


@kernel
def skin_field(
    voxels: np.ndarray, weights: Floats, cells: Floats, depth: Floats, levels: Floats, grids: Ints, air: float
) -> tuple[Floats, int]:
    """A field that is zero on the skin and positive outside, over the voxels of depth's cells; and how many are known.

    weights  (3, 3): the smoothing along each axis
    cells    the means of the voxels
    depth    in cells, positive outside: a rough skin, which the true one stays within PLAY of. NaN if unknown.
    levels   the skin's value, for blocks of cells
    grids    (3, 3): the voxels in a cell, the cells in a block, and depth's first cell
    """
    (step_x, step_y, step_z), per_block, first = grids[0], grids[1], grids[2]
    start_x, start_y, start_z = first[0] * step_x, first[1] * step_y, first[2] * step_z
    size_x = min(depth.shape[0] * step_x, voxels.shape[0] - start_x)
    size_y = min(depth.shape[1] * step_y, voxels.shape[1] - start_y)
    size_z = min(depth.shape[2] * step_z, voxels.shape[2] - start_z)
    field, known = np.full((size_x, size_y, size_z), np.nan, np.float32), 0
    blocks_z = [_between(levels.shape[2], k + first[2], per_block[2]) for k in range(depth.shape[2])]
    for i in range(depth.shape[0]):
        blocks_x = _between(levels.shape[0], i + first[0], per_block[0])
        for j in range(depth.shape[1]):
            blocks_y, depths = _between(levels.shape[1], j + first[1], per_block[1]), depth[i, j]
            for k in range(len(depths)):
                rough = depths[np.uint64(k)]
                if not abs(rough) < PLAY + 1.5:
                    continue
                level = _interpolated(levels, blocks_x, blocks_y, blocks_z[k])
                scale = np.float32(1 / (level - air))
                mean = (level - cells[i + first[0], j + first[1], k + first[2]]) * scale
                inner, plain = abs(rough) < 1.5, abs(rough) > PLAY + 1 or mean * np.sign(rough) > PLAIN
                for x in range(i * step_x, min((i + 1) * step_x, size_x)):
                    for y in range(j * step_y, min((j + 1) * step_y, size_y)):
                        for z in range(k * step_z, min((k + 1) * step_z, size_z)):
                            value = np.sign(rough)
                            if inner or not plain:
                                value = level - _smoothed(voxels, x + start_x, y + start_y, z + start_z, weights)
                                value *= scale
                            if not (inner or plain):
                                at = _between(depth.shape[0], x, step_x), _between(depth.shape[1], y, step_y)
                                exact = _interpolated(depth, at[0], at[1], _between(len(depths), z, step_z))
                                value = min(max(value, 2 * (exact - PLAY)), 2 * (exact + PLAY))
                            field[np.uint64(x), np.uint64(y), np.uint64(z)] = value
                            known += 1
    return field, known
