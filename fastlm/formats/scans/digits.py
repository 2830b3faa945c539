"""Tables of numbers as text: by Python, or, with the same result, by a kernel where loading that pays."""

from collections.abc import Iterator, Sequence

import numpy as np

from fastlm.core.scan import is_far_out
from fastlm_kernels.arrays import Floats

SIGNIFICANT = 9  # digits of a usual coordinate: all that single precision has
LARGEST = 1e15  # with its decimals: a double holds every digit of such a number
ROWS_AT_ONCE = 2048  # fresh memory for more would cost more than filling it
KERNEL_ROWS = 150_000  # Python formats so many in the time that the kernel takes to load


def lines(table: np.ndarray, leads: Sequence[bytes], decimals: Sequence[int | None], rows: int = 0) -> Iterator[bytes]:
    """A line for each row of (N, K) numbers. Each column follows its lead, and has its decimals, or else every digit.

    `rows` is how many the whole job has, if this table is only a part of it.
    """
    places = np.array([count or 0 for count in decimals])
    powers, starts = 10.0**places, np.array(leads)[:, None].view(np.uint8)
    by_kernel = None not in decimals and max(rows, len(table)) >= KERNEL_ROWS
    for start in range(0, len(table), ROWS_AT_ONCE):
        block = table[start : start + ROWS_AT_ONCE]
        if by_kernel:
            from fastlm_kernels.format_rows import LONGEST, format_rows

            text = np.empty(len(block) * (starts.size + len(leads) * LONGEST + 1), np.uint8)
            first = format_rows(np.require(block, np.float64, ("C", "W")), places, powers, LARGEST, starts, text)
            if first >= 0:
                yield text[first:].tobytes()
                continue
        with np.errstate(all="ignore"):
            scaled = np.rint(block * powers)
        if None in decimals or not np.abs(scaled).max() < LARGEST:
            forms = [b"%d" if count == 0 else b"%r" for count in decimals]
        else:
            forms, block = [b"%%.%df" % count for count in places], scaled / powers + 0.0  # no minus before a zero
        line = b"".join(lead + form for lead, form in zip(leads, forms, strict=True)) + b"\n"
        yield line * len(block) % tuple(block.ravel().tolist())


def decimals_for(points: Floats) -> int | None:
    """Enough for a millionth of the points' extent. A few stray points do not count."""
    sample = np.abs(points[:: len(points) // 200 + 1]).max(axis=1, initial=0)
    usual = np.sort(sample)[len(sample) // 2] if len(sample) else 0
    if is_far_out(points) or not 1e-6 < usual < 1e6:
        return None
    return SIGNIFICANT - 1 - int(np.floor(np.log10(usual)))
