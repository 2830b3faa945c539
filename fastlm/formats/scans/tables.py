"""Lines of numbers, through NumPy, with the place of a line that it cannot read."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.formats.files import quote

# How Microsoft's C library prints what is no number: -1.#IND00, 1.#QNAN, 1.#INF and -nan(ind).
WINDOWS_NAN = re.compile(rb"(?i)1[.,]#[a-z]+\d*(?:e[-+]\d+)?|nan\(\w*\)")


def plain_numbers(text: bytes) -> bytes:
    """The text with each NaN as NumPy reads it."""
    # The search is slow, and few files need it.
    needed = (b"(" in text and b"nan(" in text.lower()) or (b"#" in text and (b".#" in text or b",#" in text))
    return WINDOWS_NAN.sub(b"nan", text) if needed else text


def load_rows(lines: Sequence[bytes], numbers: Sequence[int], name: object, what: str, **options: Any) -> np.ndarray:
    """`np.loadtxt` on these lines of a file. `numbers` are their line numbers, and `what` is what one should hold."""

    def load(start: int, end: int) -> np.ndarray | None:
        with warnings.catch_warnings(action="ignore"):  # of lines that hold no data
            try:
                # The first line sets the width.
                return np.loadtxt([lines[0], *lines[start:end]] if start else lines[:end], **{"ndmin": 2, **options})
            except ValueError:
                return None

    start, end = 0, len(lines)
    if (table := load(start, end)) is not None:
        return table
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if load(start, middle) is None else (middle, end)
    raise ScanError(f"{name}: line {numbers[start]}: {quote(lines[start])} is not {what}")


def color_columns(extra: np.ndarray) -> np.ndarray | None:
    """Red, green and blue among the unnamed columns after x, y and z, which may also hold normals or an intensity."""
    if extra.shape[1] == 4 and extra[:, 0].min() < -2:  # Leica's intensities start at -2048
        extra = extra[:, 1:]
    if extra.shape[1] >= 3 and _are_normals(extra[:, :3]):
        extra = extra[:, 3:]
    elif extra.shape[1] >= 6 and _are_normals(extra[:, -3:]):
        extra = extra[:, :-3]
    if extra.shape[1] == 4 and np.ptp(extra[:, 3]) > 0:  # alpha is constant, so the first is an intensity
        extra = extra[:, 1:]
    colors = extra[:, :3]
    return colors if colors.shape[1] == 3 and colors.min() >= 0 and colors.max() <= 255 else None


def _are_normals(columns: np.ndarray) -> bool:
    sample = np.clip(columns[:: len(columns) // 100 + 1], -2, 2)
    return bool(sample.min() < 0 or np.allclose(np.linalg.norm(sample, axis=1), 1, atol=0.01))
