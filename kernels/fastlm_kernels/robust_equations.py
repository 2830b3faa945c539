"""One round of reweighted least squares for a few unknowns, from several starts at once."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel


@kernel
def robust_equations(
    rows: Floats, weights: Floats, starts: Floats, tolerance: float, systems: Floats, totals: Floats
) -> None:
    """Fill systems (m, k, k + 1) with normal equations beside their right sides, and totals (m,) with their weights.

    rows (k + 1, n) are the slopes and then the values. Each of starts (m, k) has its weights (m, n), which are
    multiplied by Geman and McClure's for what it leaves. Those three are float32.
    """
    unknowns, count, one = len(rows) - 1, rows.shape[1], np.float32(1)
    each = np.empty(count, np.float32)
    for start in range(len(starts)):
        for p in range(count):
            each[p] = rows[unknowns, p]
        for i in range(unknowns):
            for p in range(count):
                each[p] -= starts[start, i] * rows[i, p]
        total = np.float32(0)
        for p in range(count):
            root = one / (one + each[p] * each[p] * np.float32(1 / tolerance**2))
            each[p] = weights[start, p] * root * root
            total += each[p]
        totals[start] = total
        for i in range(unknowns):
            for j in range(i, unknowns + 1):
                summed = np.float32(0)
                for p in range(count):
                    summed += each[p] * rows[i, p] * rows[j, p]
                systems[start, i, j] = summed
                if j < unknowns:
                    systems[start, j, i] = summed
