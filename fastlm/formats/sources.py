"""A scan that arrives as bytes or as an open file, and so has no folder."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from fastlm.core.errors import ArgumentError, ScanError
from fastlm.formats.limits import MAX_SCAN_BYTES

COPY_PREFIX = "fastlm-copy-of-scan-"  # of the folder that holds a temporary copy
PIECE_BYTES = 2**24  # read at once, so that an endless stream is refused at the limit


@dataclass(frozen=True)
class MemoryFile:
    """As much of a Path as the readers use. With no parent, it cannot make them read a file that it names."""

    content: bytes = field(repr=False)
    name: str
    parent = None

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    def open(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self.content))

    def read_bytes(self) -> bytes:
        return self.content

    def __str__(self) -> str:
        return self.name


Source = Path | MemoryFile


def size_of(source: Source) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source.content)


def in_memory(given: Any, name: str) -> MemoryFile:
    """Bytes, or what is left of a binary file object, which stays open."""
    if hasattr(given, "read"):
        if not isinstance(given.read(0), bytes):
            raise ArgumentError(f'{name}: it is open as text; open it in binary mode, "rb"')
        pieces = io.BytesIO()
        while pieces.tell() <= MAX_SCAN_BYTES and (piece := given.read(PIECE_BYTES)):
            pieces.write(piece)
        given = pieces.getvalue()
    if memoryview(given).nbytes > MAX_SCAN_BYTES:
        raise ScanError(f"{name}: it passes the limit of {MAX_SCAN_BYTES:,} bytes")
    if not (content := bytes(given)):
        raise ScanError(f"{name}: it is empty")
    return MemoryFile(content, name)


@contextmanager
def on_disk(source: MemoryFile, suffix: str) -> Iterator[Path]:
    """A copy in a private folder, for a library that reads only paths. Errors name the source, not the copy."""
    with tempfile.TemporaryDirectory(prefix=COPY_PREFIX) as folder:
        copy = Path(folder, f"scan{suffix}")
        copy.write_bytes(source.content)
        try:
            yield copy
        except ScanError as error:
            raise type(error)(str(error).replace(str(copy), source.name)) from None
