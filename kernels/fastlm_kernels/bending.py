"""The bending energy of a thin-plate spline (Gilani et al., eq. 7)."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel

FLAT = 1e-6  # of a patch's width: a thinner direction is rounding error, and has no affine term
COINCIDENT = 1e-13  # of a patch's squared width: a smaller pivot means that two source points are one


@kernel
def whiten(source: Floats, values: Floats, work: Floats) -> int:
    """Find the bending of each row of values (c, m), as a function over source (m, 3).

    Returns n and fills work[m : m + c, :n], whose squares sum to each row's energy; -1 if source points coincide.
    work is (m + c + 4, m) scratch.

    The paper inverts the whole system, which is singular for a flat patch. Here up to four points carry the affine part
    and are eliminated. What remains is positive definite, and is solved by Cholesky's method.
    """
    m, rows = len(source), len(source) + len(values)
    width = 0.0
    for i in range(m):
        for j in range(i):
            r = (source[i, 0] - source[j, 0]) ** 2 + (source[i, 1] - source[j, 1]) ** 2
            r += (source[i, 2] - source[j, 2]) ** 2
            width = max(width, r)
            work[i, j] = work[j, i] = 0.5 * r * math.log(r) if r > 0 else 0.0
        work[i, i], work[rows, i] = 0.0, 1.0
        for k in range(3):
            work[rows + 1 + k, i] = source[i, k]
        for k in range(len(values)):
            work[m + k, i] = values[k, i]
    n, shares = m, work[rows + 3]
    for step in range(min(4, m)):
        term, pivot = rows, 0
        if step:
            largest = 0.0
            for k in range(rows + 1, rows + 4):
                for i in range(n):
                    if abs(work[k, i]) > largest:
                        largest, term, pivot = abs(work[k, i]), k, i
            if largest <= FLAT * math.sqrt(width):
                break
        n -= 1
        # The pivot point moves to the end, and its share is taken from every other point's column, then row.
        for k in range(rows + 4):
            work[k, pivot], work[k, n] = work[k, n], work[k, pivot]
        for i in range(n + 1):
            work[pivot, i], work[n, i] = work[n, i], work[pivot, i]
        shares, scale = work[rows], 1 / work[term, n]
        for i in range(n):
            shares[i] = work[term, i] * scale
        for k in range(n, rows + 4):
            if k == n or (k >= m and k != rows):
                last = work[k, n]
                for i in range(n):
                    work[k, i] -= last * shares[i]
        for k in range(n):
            last, share = work[k, n], shares[k]
            for i in range(n):
                work[k, i] -= last * shares[i] + share * work[n, i]
    for j in range(n):
        diagonal = work[j, j]
        for k in range(j):
            diagonal -= work[j, k] * work[j, k]
        if not diagonal > COINCIDENT * width:
            return -1
        scale = 1 / math.sqrt(diagonal)
        for row in range(j + 1, n + len(values)):
            i = row if row < n else row - n + m
            total = work[i, j]
            for k in range(j):
                total -= work[i, k] * work[j, k]
            work[i, j] = total * scale
    return n


@kernel
def bending(source: Floats, target: Floats, work: Floats) -> float:
    """The energy that bends source (m, 3) onto target (3, m); NaN if source points coincide. work is (m + 7, m)."""
    n = whiten(source, target, work)
    energy = 0.0 if n >= 0 else np.nan
    for k in range(len(source), len(source) + 3):
        for i in range(n):
            energy += work[k, i] * work[k, i]
    return energy


@kernel
def bending_energies(sources: Floats, targets: Floats, energies: Floats) -> int:
    """Fill energies (B,) for sources and targets (B, m, 3). Return the first pair with no finite energy, or -1."""
    m = sources.shape[1]
    work, target = np.empty((m + 7, m)), np.empty((3, m))
    for pair in range(len(sources)):
        finite = True
        for i in range(m):
            for k in range(3):
                target[k, i] = targets[pair, i, k]
                finite &= math.isfinite(sources[pair, i, k] + target[k, i])
        energies[pair] = bending(sources[pair], target, work)
        if not (finite and math.isfinite(energies[pair])):
            return pair
    return -1
