"""Decimal numbers in text."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats
from fastlm_kernels.jit import inline, kernel

# The text must end in this many line feeds, so that no loop has to test for its end.
PADDING = 16
SPACE, HASH, PLUS, COMMA, MINUS, DOT, ZERO, BACKSLASH = b" #+,-.0\\"
A, E, F, I, N, Z = b"aefinz"  # noqa: E741
LOWER = 32  # the bit that makes a letter lower case
MAX_DIGITS = 18  # what an int64 always holds
POWERS = 10.0 ** np.arange(MAX_DIGITS + 1)


@inline
def at(text: Bytes, i: int) -> int:
    # An unsigned index spares the test for a negative one.
    return np.int64(text[np.uint64(i)])  # type: ignore[return-value]


@inline
def _is_digit(byte: int) -> bool:
    return bool(np.uint64(byte - ZERO) < np.uint64(10))


@inline
def read_digits(text: Bytes, i: int, value: int) -> tuple[int, int]:
    """Append the digits at i to value, which wraps around beyond MAX_DIGITS."""
    while _is_digit(at(text, i)):
        value = value * 10 + at(text, i) - ZERO
        i += 1
    return value, i


@kernel
def _rare_number(text: Bytes, i: int) -> tuple[float, int]:
    """An unsigned number with many digits or an exponent, or one of C's spellings of NaN and infinity."""
    value, exponent, count, after_point = 0.0, 0, 0, False
    while True:
        byte = at(text, i)
        if _is_digit(byte):
            count += 1
            if value < 1e18:
                value = value * 10 + (byte - ZERO)
                exponent -= after_point
            else:
                exponent += not after_point
        elif (byte == DOT or byte == COMMA) and not after_point:  # noqa: SIM109
            after_point = True
        else:
            break
        i += 1
    first, second, third = byte | LOWER, at(text, i + 1) | LOWER, at(text, i + 2) | LOWER
    named = (first == N and second == A and third == N) or (first == I and second == N and third == F)
    windows = byte == HASH and after_point and value == 1 and A <= second <= Z  # 1.#QNAN, 1.#IND, 1.#INF
    if windows or (named and count == 0):
        while at(text, i) > SPACE:
            i += 1
        return np.nan, i
    if count == 0:
        return 0.0, -1
    if first == E:
        sign = at(text, i + 1)
        start = i + 1 + (sign == MINUS or sign == PLUS)  # noqa: SIM109
        power, i = read_digits(text, start, 0)
        if not 0 < i - start < 5:
            return 0.0, -1
        exponent += -power if sign == MINUS else power
    if value != 0:
        value *= 10.0 ** float(exponent)
    return value, (i if at(text, i) <= SPACE or at(text, i) == HASH or at(text, i) == BACKSLASH else -1)


@inline
def read_number(text: Bytes, i: int) -> tuple[float, int]:
    """(The number at i, where it ends), or an end of -1."""
    sign = at(text, i)
    start = i + ((sign == MINUS) | (sign == PLUS))
    whole, i = read_digits(text, start, 0)
    count, places = i - start, 0
    if at(text, i) == DOT:
        whole, end = read_digits(text, i + 1, whole)
        places, i = end - i - 1, end
    if at(text, i) <= SPACE and 0 < count + places <= MAX_DIGITS:
        value = whole / POWERS[np.uint64(places)]
    else:
        value, i = _rare_number(text, start)
    return (-value if sign == MINUS else value), i


@kernel
def parse_numbers(text: Bytes, values: Floats) -> tuple[int, int]:
    """Fill values (N,) from numbers that white space separates.

    Returns how many were read, and the offset of what is no number or has no room; -1 if the text ends first.
    """
    size = len(text) - PADDING
    i = count = 0
    while True:
        while i < size and at(text, i) <= SPACE:
            i += 1
        if i >= size:
            return count, -1
        value, end = read_number(text, i)
        if end < 0 or count == len(values):
            return count, i
        values[count], i = value, end
        count += 1
