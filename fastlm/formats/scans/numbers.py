"""Text as the parsing kernels take it."""

from collections.abc import Callable

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.formats.files import quote
from fastlm.formats.sources import Source, size_of
from fastlm_kernels.arrays import Bytes, Floats
from fastlm_kernels.parse_numbers import PADDING, parse_numbers

FEED = ord("\n")


def read_padded(path: Source) -> Bytes:
    """A file's bytes, and the line feeds that the kernels need after them."""
    text = np.empty(size_of(path) + PADDING, np.uint8)
    with path.open("rb") as file:
        size = file.readinto(text[:-PADDING].data)
    text[size:] = FEED
    return text[: size + PADDING]


def numbers_in(text: bytes | memoryview, most: int, fault: Callable[[str, int], ScanError]) -> Floats:
    """Numbers that white space separates. For anything else, or more than `most`, raises fault(cause, offset)."""
    padded = np.empty(len(text) + PADDING, np.uint8)
    padded[:-PADDING], padded[-PADDING:] = np.frombuffer(text, np.uint8), FEED
    values = np.empty(min(most, len(padded) // 2))
    count, offset = parse_numbers(padded, values)
    if offset >= 0:
        word = quote(bytes(text[offset : offset + 60]).split()[0])
        raise fault(f"there are more than {most:,} numbers" if count == most else f"{word} is not a number", offset)
    values.resize(count, refcheck=False)
    return values
