"""A table of numbers as lines of text."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats, Ints
from fastlm_kernels.jit import kernel

FEED, MINUS, DOT, ZERO = b"\n-.0"
LONGEST = 21  # bytes of a number: a sign, 19 digits and a point
PAIRS = np.frombuffer(b"".join(b"%02d" % number for number in range(100)), np.uint8).reshape(100, 2)


@kernel
def format_rows(values: Floats, decimals: Ints, powers: Floats, limit: float, leads: Bytes, text: Bytes) -> int:
    """Write a line for each row of values (N, K), backwards from the end of text, and return where they start.

    Column k is rounded to decimals[k] places, at most 18, and follows leads[k], (K, W), less its zero bytes. powers is
    10 ** decimals. text needs N * (K * (W + LONGEST) + 1) bytes.
    Returns -1 if some digits make no number below limit.
    """
    # Unsigned numbers are quicker to divide and to index with.
    one, ten, hundred, zero, i = np.uint64(1), np.uint64(10), np.uint64(100), np.uint64(ZERO), np.uint64(len(text))
    for row in range(len(values) - 1, -1, -1):
        i -= one
        text[i] = FEED
        for backwards in range(values.shape[1] - 1, -1, -1):
            column = np.uint64(backwards)
            scaled, places = np.rint(values[np.uint64(row), column] * powers[column]), decimals[column]
            if not abs(scaled) < limit:
                return -1
            rest = np.uint64(np.int64(abs(scaled)))
            for _ in range(places >> 1):
                i -= one + one
                pair, rest = rest % hundred, rest // hundred
                text[i], text[i + one] = PAIRS[pair, 0], PAIRS[pair, 1]
            if places & 1:
                i -= one
                text[i], rest = zero + rest % ten, rest // ten
            if places:
                i -= one
                text[i] = DOT
            while True:
                i -= one
                text[i], rest = zero + rest % ten, rest // ten
                if not rest:
                    break
            text[i - one] = MINUS  # with no branch, as the sign cannot be foreseen
            i -= np.uint64(scaled < 0)
            for place in range(leads.shape[1] - 1, -1, -1):
                lead = leads[column, np.uint64(place)]
                if lead:
                    i -= one
                    text[i] = lead
    return np.int64(i)  # type: ignore[return-value]
