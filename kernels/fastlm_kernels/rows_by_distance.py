"""The points within a ball, or outside it."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def rows_by_distance(points: Floats, centre: Floats, least: float, most: float) -> Ints:
    """The rows of the points (n, 3) that lie at least `least` from the centre, and less than `most`."""
    rows, count = np.empty(len(points) + 1, np.int64), 0
    for i in range(len(points)):
        square = (points[i, 0] - centre[0]) ** 2 + (points[i, 1] - centre[1]) ** 2 + (points[i, 2] - centre[2]) ** 2
        rows[count] = i
        count += (least * least <= square) & (square < most * most)
    return rows[:count]
