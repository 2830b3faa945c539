"""Dropping repeated rows, in one pass."""

import numpy as np

from fastlm_kernels.arrays import Ints
from fastlm_kernels.jit import kernel

MIX = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, whose multiples spread keys evenly


@kernel
def first_rows(keys: Ints) -> Ints:
    """The number of each row of keys (N, 3) int64 that equals no earlier one, in order."""
    bits = 1
    while 1 << bits < 2 * len(keys):
        bits += 1
    table, rows, count = np.full(1 << bits, -1, np.int32), np.empty(len(keys), np.int32), 0
    for i in range(len(keys)):
        mixed = np.uint64(0)
        for axis in range(3):
            mixed = (mixed ^ mixed >> np.uint64(32) ^ np.uint64(keys[i, axis])) * MIX
        slot = np.int64(mixed >> np.uint64(64 - bits))
        j = table[slot]
        while j >= 0 and (keys[j, 0] != keys[i, 0] or keys[j, 1] != keys[i, 1] or keys[j, 2] != keys[i, 2]):
            slot = (slot + 1) & (len(table) - 1)
            j = table[slot]
        if j < 0:
            table[slot], rows[count] = i, i
            count += 1
    return rows[:count]
