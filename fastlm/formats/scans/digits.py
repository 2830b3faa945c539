"""Tables of numbers as text, several times faster than Python formats them, and with no kernel to compile.

A column is (N, width) bytes. Zero bytes pad it, and are dropped when the lines are joined.
"""

from functools import cache

import numpy as np

from fastlm.core.scan import is_far_out
from fastlm_kernels.arrays import Bytes, Floats, Ints

GROUP = 10_000  # four digits are looked up at once
SIGNIFICANT = 9  # digits of a usual coordinate: all that single precision has
LARGEST = 1e18  # what an int64 holds


def lines(*columns: bytes | Bytes) -> bytes:
    """The rows of these columns, one after another. Bytes are the same in every row."""
    count = next(len(column) for column in columns if not isinstance(column, bytes))
    arrays = [np.frombuffer(column, np.uint8) if isinstance(column, bytes) else column for column in columns]
    table = np.empty(count, [("", f"V{array.shape[-1]}") for array in arrays])
    for name, array in zip(table.dtype.names or (), arrays, strict=True):
        table[name] = array.view(f"V{array.shape[-1]}")[..., 0]  # as one block, which is quicker than byte by byte
    return table.tobytes().translate(None, b"\0")


def integers(values: Ints, places: int = 0) -> Bytes:
    """(N,) that are not negative, with no leading zeros, or else filled with zeros to so many places."""
    width = places or len(str(values.max(initial=0)))
    groups = np.empty((len(values), -(-width // 4)), np.uint32)
    for group in range(groups.shape[1]):
        rest = values // GROUP
        row = values - GROUP * rest
        groups[:, -1 - group] = _groups().take(row if places else row + (rest == 0) * (GROUP * (2 if group else 1)))
        values = rest
    return groups.view(np.uint8)[:, -width:]


def coordinates(points: Floats, decimals: int | None) -> list[bytes | Bytes]:
    """The columns of (N, K) numbers, each after a space. With no number of decimals, each has every digit."""
    if decimals is None or not np.abs(points).max(initial=0) < LARGEST / 10**decimals:
        texts = (np.array([b"%r" % value for value in axis.tolist()])[:, None].view(np.uint8) for axis in points.T)
        return [part for text in texts for part in (b" ", text)]
    columns: list[bytes | Bytes] = []
    for axis in points.T:
        scaled = np.rint(np.abs(axis) * 10.0**decimals).astype(np.int64)
        whole = scaled // 10**decimals
        sign = (axis < 0).view(np.uint8)[:, None] * np.uint8(ord("-"))
        columns += [b" ", sign, integers(whole), b".", integers(scaled - whole * 10**decimals, decimals)]
    return columns


def decimals_for(points: Floats) -> int | None:
    """Enough for a millionth of the points' extent. A few stray points do not count."""
    sample = np.abs(points[:: len(points) // 200 + 1]).max(axis=1, initial=0)
    usual = np.sort(sample)[len(sample) // 2] if len(sample) else 0
    if is_far_out(points) or not 1e-6 < usual < 1e6:
        return None
    return SIGNIFICANT - 1 - int(np.floor(np.log10(usual)))


@cache
def _groups() -> np.ndarray:
    """Each group's four bytes: with leading zeros; without; and without even the last, above the lowest group."""
    numbers, powers = np.arange(GROUP)[:, None], np.array([1000, 100, 10, 1])
    full = (numbers // powers % 10 + ord("0")).astype(np.uint8)
    return (
        np.vstack([full, full * (np.maximum(numbers, 1) >= powers), full * (numbers >= powers)]).view(np.uint32).ravel()
    )
