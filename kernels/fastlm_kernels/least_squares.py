"""Normal equations of a few hundred unknowns, in float32.

BLAS would do, but its sums depend on its number of threads, which is the whole process's to set.
"""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, every, load, store, total

BLOCK = 32  # rows that are multiplied at a time, so that they stay in the nearest cache
LEAST_PIVOT = np.float32(1e-12)


@inline
def add_tile(left: Floats, i: Any, right: Floats, j: Any, count: Any, sign: Any, matrix: Floats) -> None:
    """matrix[i:i + 8, j:j + 8] += sign * left[:count, i:i + 8].T @ right[:count, j:j + 8]."""
    a = b = c = d = e = f = g = h = every(0.0)
    for k in range(count):
        row, at = load(right, k * right.shape[1] + j), np.uint64(i)
        a, b = a + row * left[k, at], b + row * left[k, at + np.uint64(1)]
        c, d = c + row * left[k, at + np.uint64(2)], d + row * left[k, at + np.uint64(3)]
        e, f = e + row * left[k, at + np.uint64(4)], f + row * left[k, at + np.uint64(5)]
        g, h = g + row * left[k, at + np.uint64(6)], h + row * left[k, at + np.uint64(7)]
    sums = a, b, c, d, e, f, g, h
    for k in range(WIDTH):
        at = (i + k) * matrix.shape[1] + j
        store(matrix, at, load(matrix, at) + sign * sums[k])


@inline
def _bordered(matrix: Floats, vector: Floats) -> Floats:
    """The upper triangle with the vector as one more column, in a square whose side is a multiple of 8."""
    size = len(vector)
    square = np.zeros((size // WIDTH * WIDTH + WIDTH, size // WIDTH * WIDTH + WIDTH), np.float32)
    for i in range(size):
        for j in range(np.uint64(i), np.uint64(size)):
            square[i, j] = matrix[i, j]
        square[i, size] = vector[i]
    return square


@kernel
def add_rows(
    matrix: Floats, vector: Floats, slopes: Floats, values: Floats, roots: Floats, start: Floats
) -> tuple[Floats, Floats]:
    """(matrix + A.T @ A, vector + A.T @ b), where A is slopes (n, K) and b is values (n,) + slopes @ start.

    Each row is multiplied by its root. Only the upper triangle of a matrix (K, K) counts.
    """
    size, square = len(vector), _bordered(matrix, vector)
    rows, count = np.zeros((BLOCK, len(square)), np.float32), 0
    for k in range(len(slopes)):
        if roots[k] != 0:
            root, slot, value = roots[k], np.uint64(count), values[k]
            for j in range(size):
                rows[slot, j], value = root * slopes[k, j], value + slopes[k, j] * start[j]
            rows[slot, size], count = root * value, count + 1
        if count == BLOCK or k == len(slopes) - 1:
            for i in range(0, len(square), WIDTH):
                for j in range(i, len(square), WIDTH):
                    add_tile(rows, i, rows, j, count, 1, square)
            count = 0
    summed, pulled = np.empty((size, size), np.float32), np.empty(size, np.float32)
    for i in range(size):
        for j in range(size):
            summed[i, j] = square[i, j]
        pulled[i] = square[i, size]
    return summed, pulled


@kernel
def solve_positive(matrix: Floats, vector: Floats) -> Floats:
    """x in matrix @ x = vector, by Cholesky's method, from the upper triangle of a positive definite matrix."""
    size, square = len(vector), _bordered(matrix, vector)
    side = len(square)
    for i in range(0, side, WIDTH):
        for j in range(i, side, WIDTH):
            add_tile(square, i, square, j, i, -1, square)
        for row in range(i, min(i + WIDTH, size)):
            for above in range(i, row):
                share = square[above, row]
                for j in range(i, side, WIDTH):
                    store(square, row * side + j, load(square, row * side + j) - share * load(square, above * side + j))
            share = np.float32(1) / np.sqrt(max(square[row, row], LEAST_PIVOT))
            for j in range(i, side, WIDTH):
                store(square, row * side + j, share * load(square, row * side + j))
            for j in range(i, row):
                square[row, j] = 0
    solution = np.zeros(side, np.float32)
    for row in range(size - 1, -1, -1):
        known = every(0.0)
        for j in range(row // WIDTH * WIDTH, side, WIDTH):
            known += load(square, row * side + j) * load(solution, j)
        solution[row] = (square[row, size] - total(known)) / square[row, row]
    return solution[:size]
