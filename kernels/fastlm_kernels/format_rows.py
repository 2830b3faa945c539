"""A table of numbers as lines of text."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Ints
from fastlm_kernels.jit import kernel

FEED, MINUS, DOT, ZERO = b"\n-.0"
LONGEST = 21  # bytes of a number: a sign, 19 digits and a point


@kernel
def format_rows(values: Ints, decimals: Ints, leads: Bytes, text: Bytes) -> int:
    """Write a line for each row of values (N, K), backwards from the end of text, and return where they start.

    Column k is in units of 10 ** -decimals[k], at most 18 places, and follows leads[k], (K, W), less its zero bytes.
    text needs N * (K * (W + LONGEST) + 1) bytes.
    """
    # Unsigned numbers are quicker to divide and to index with.
    one, ten, zero, i = np.uint64(1), np.uint64(10), np.uint64(ZERO), np.uint64(len(text))
    for row in range(len(values) - 1, -1, -1):
        i -= one
        text[i] = FEED
        for column in range(values.shape[1] - 1, -1, -1):
            rest = np.uint64(abs(values[row, column]))
            for _ in range(decimals[column]):
                i -= one
                text[i], rest = zero + rest % ten, rest // ten
            if decimals[column]:
                i -= one
                text[i] = DOT
            while True:
                i -= one
                text[i], rest = zero + rest % ten, rest // ten
                if not rest:
                    break
            if values[row, column] < 0:
                i -= one
                text[i] = MINUS
            for place in range(leads.shape[1] - 1, -1, -1):
                if leads[column, place]:
                    i -= one
                    text[i] = leads[column, place]
    return np.int64(i)  # type: ignore[return-value]
