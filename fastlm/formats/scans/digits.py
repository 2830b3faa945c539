"""Tables of numbers as text, several times faster than Python formats them, and with no kernel to compile.

A column is (N, width) words of four bytes. Zero bytes pad it, and are dropped when the lines are joined.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from fastlm.core.scan import is_far_out
from fastlm_kernels.arrays import Floats, Ints

Words = np.ndarray
GROUP = 10_000  # four digits are looked up at once
SIGNIFICANT = 9  # digits of a usual coordinate: all that single precision has
PIECE_BYTES = 100_000  # fresh memory for a larger table costs more than filling it
LARGEST = 1e18  # what an int64 holds


def lines(*columns: bytes | Words) -> Iterator[bytes]:
    """The rows of these columns, in pieces. Bytes are the same in every row."""
    count = next(len(column) for column in columns if not isinstance(column, bytes))
    words = [word for column in columns for word in (words_of([column]) if isinstance(column, bytes) else column).T]
    words = [np.broadcast_to(word, count) for word in words]
    step = max(PIECE_BYTES // (4 * len(words)), 1)
    for start in range(0, count, step):
        table = np.empty((min(step, count - start), len(words)), np.uint32)
        for place, word in enumerate(words):
            table[:, place] = word[start : start + step]
        yield table.tobytes().translate(None, b"\0")


def words_of(texts: list[bytes]) -> Words:
    """A column with these rows."""
    return np.array(texts, f"S{-(-max(1, *map(len, texts)) // 4) * 4}")[:, None].view(np.uint32)


def integers(values: Ints) -> Words:
    """The column of (N,) numbers that are not negative."""
    groups = np.empty((len(values), -(-len(str(values.max())) // 4)), np.uint32)
    for group in range(groups.shape[1]):
        rest = values // GROUP
        row = values - GROUP * rest
        groups[:, -1 - group] = _groups().take(row + (rest == 0) * (GROUP * (2 if group else 1)))
        values = rest
    return groups


def coordinates(points: Floats, decimals: int | None, start: bytes) -> Iterator[bytes | Words]:
    """The columns of (N, K) numbers between spaces, after `start`. With no `decimals`, each has every digit."""
    for before, axis in zip((start, *[b" "] * points.shape[1]), points.T, strict=False):
        sizes = np.abs(axis)
        if decimals is None or not sizes.max() < LARGEST / 10**decimals:
            yield from (before, words_of([b"%r" % value for value in axis.tolist()]))
            continue
        scaled = np.rint(sizes * 10**decimals).astype(np.int64)
        whole = scaled // 10**decimals
        fraction = integers(scaled - (whole - 1) * 10**decimals)  # a leading 1 keeps its zeros, and becomes the point
        fraction.view(np.uint8)[:, -1 - decimals] = ord(".")
        yield from (words_of([before, before + b"-"]).take(axis < 0, axis=0), integers(whole), fraction)


def decimals_for(points: Floats) -> int | None:
    """Enough for a millionth of the points' extent. A few stray points do not count."""
    sample = np.abs(points[:: len(points) // 200 + 1]).max(axis=1, initial=0)
    usual = np.sort(sample)[len(sample) // 2] if len(sample) else 0
    if is_far_out(points) or not 1e-6 < usual < 1e6:
        return None
    return SIGNIFICANT - 1 - int(np.floor(np.log10(usual)))


@cache
def _groups() -> Words:
    """Each group's four bytes: with leading zeros; without; and without even the last, above the lowest group."""
    numbers, powers = np.arange(GROUP)[:, None], np.array([1000, 100, 10, 1])
    full = (numbers // powers % 10 + ord("0")).astype(np.uint8)
    return (
        np.vstack([full, full * (np.maximum(numbers, 1) >= powers), full * (numbers >= powers)]).view(np.uint32).ravel()
    )
