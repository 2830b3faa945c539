"""The small rigid motion that closes most of the gaps between two surfaces, and ignores the rest."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, dot, row_of

BISECTIONS = 24  # find a median to a ten-millionth of the largest value, and compile far sooner than a partition


@kernel
def _median(values: Floats) -> float:
    """Of float32 values that are not negative."""
    low, high = np.float32(0), np.float32(0)
    for value in values:
        high = max(high, value)
    for _ in range(BISECTIONS):
        middle, below = np.float32(0.5) * (low + high), np.int32(0)
        for p in range(len(values)):
            below = np.int32(below + np.int32(values[p] <= middle))
        low, high = (low, middle) if below > len(values) // 2 else (middle, high)
    return float(high)


@kernel
def _eliminate(system: Floats) -> None:
    """Turn a positive definite system (n, n + 1) into the identity beside its solution."""
    for pivot in range(len(system)):
        for column in range(len(system), pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(len(system)):
            factor = system[row, pivot] * (row != pivot)
            for column in range(pivot, len(system) + 1):
                system[row, column] -= factor * system[pivot, column]


@kernel
def robust_motion(
    arms: Floats,
    offsets: Floats,
    normals: Floats,
    areas: Floats,
    cost: Floats,
    rounds: int,
    outlying: float,
    least: float,
) -> Floats:
    """The (6,) turn and shift that close offsets along normals, by Geman and McClure's weights times areas (n,).

    arms, offsets and normals are (3, n), and arms lead from the centre of the turn. cost (6, 6) is that of any motion.
    A gap of `outlying` medians counts a quarter, where the median is at least `least`.
    """
    count = len(areas)
    slopes, left, weights = np.empty((7, count)), np.empty(count, np.float32), np.empty(count)
    for p in range(count):
        normal = row_of(normals.T, p)
        slopes[0, p], slopes[1, p], slopes[2, p] = cross(row_of(arms.T, p), normal)
        slopes[3, p], slopes[4, p], slopes[5, p] = normal
        slopes[6, p] = dot(row_of(offsets.T, p), normal)
    system = np.zeros((6, 7))
    for _ in range(rounds):
        for p in range(count):
            gap = slopes[6, p]
            for k in range(6):
                gap -= system[k, 6] * slopes[k, p]
            left[p] = abs(gap)
        scale, total = outlying * max(_median(left), least), 0.0
        for p in range(count):
            weights[p] = areas[p] / (1 + (left[p] / scale) ** 2) ** 2
            total += weights[p]
        for i in range(6):
            for j in range(7):
                summed = 0.0
                for p in range(count if j >= i else 0):
                    summed += weights[p] * slopes[i, p] * slopes[j, p]
                system[i, j] = system[j, i] if j < i else summed / total + (cost[i, j] if j < 6 else 0.0)
        _eliminate(system)
    return system[:, 6].copy()
