"""Neighbours for so few queries that a tree would take longer to build than they take to find."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import dot, minus, row_of


@kernel
def nearest_three(points: Floats, queries: Floats) -> Ints:
    """(n, 3): the rows of points (P, 3) that are nearest to each of queries (n, 3), the nearest first."""
    rows = np.zeros((len(queries), 3), np.int64)
    for q in range(len(queries)):
        query, first, second, third = row_of(queries, q), np.float32(np.inf), np.float32(np.inf), np.float32(np.inf)
        for p in range(len(points)):
            offset = minus(row_of(points, p), query)
            square = dot(offset, offset)
            if square < third:
                third, rows[q, 2] = square, p
                if third < second:
                    second, third, rows[q, 1], rows[q, 2] = third, second, rows[q, 2], rows[q, 1]
                if second < first:
                    first, second, rows[q, 0], rows[q, 1] = second, first, rows[q, 1], rows[q, 0]
    return rows
