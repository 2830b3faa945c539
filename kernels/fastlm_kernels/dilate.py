"""Growing a three-dimensional mask by a ball, as a distance transform in bytes, which the CPU takes 32 at a time."""

import numpy as np

from fastlm_kernels.arrays import Bools, Bytes, Floats
from fastlm_kernels.jit import inline, kernel

RIM, FAR = 100, 127  # squared distances: the ball's radius, and a cap such that the sum of two fits a byte


@inline
def _lower(target: Bytes, source: Bytes, cost: np.uint8) -> None:
    for i in range(min(len(target), len(source))):
        target[i] = min(target[i], np.uint8(source[i] + cost))


@inline
def _spread(target: Bytes, source: Bytes, stride: int, step: float) -> None:
    """The squared distances in target, after moves along one axis from source."""
    target[:] = FAR
    _lower(target, source, np.uint8(0))
    for shift in range(1, int(1 / step) + 1):
        cost = np.uint8(round(RIM * (shift * step) ** 2))
        _lower(target[shift * stride :], source, cost)
        _lower(target, source[shift * stride :], cost)


@kernel
def dilate(mask: Bools, steps: Floats) -> Bools:
    """The cells within a ball's radius of a true one. steps (3,) are a cell's sides, in radii."""
    size_x, size_y, size_z = mask.shape
    width = size_z + int(1 / steps[2])  # the spare cells keep one row's end from the next one's start
    planes = np.empty((size_x, size_y * width), np.uint8)
    start, across = np.full(size_y * width, FAR, np.uint8), np.empty(size_y * width, np.uint8)
    for x in range(size_x):
        for y in range(size_y):
            row, out = mask[x, y], start[y * width :]
            for z in range(size_z):
                out[z] = 0 if row[z] else FAR
        _spread(across, start, 1, steps[2])
        _spread(planes[x], across, width, steps[1])
    grown, reach = np.empty(mask.shape, np.bool_), int(1 / steps[0])
    for x in range(size_x):
        across[:] = FAR
        for other in range(max(x - reach, 0), min(x + reach + 1, size_x)):
            _lower(across, planes[other], np.uint8(round(RIM * ((other - x) * steps[0]) ** 2)))
        for y in range(size_y):
            squares, row = across[y * width :], grown[x, y]
            for z in range(size_z):
                row[z] = squares[z] <= RIM
    return grown
