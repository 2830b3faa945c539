"""The append-only file that holds work until it is merged into the results file.

An entry is three little-endian uint32 (the sizes of its two parts, and their CRC-32), a JSON object, and bytes.
The first entry names the revision of the results file that the others extend. An entry that a crash cut short
fails its checksum, and ends the journal.
"""

import json
import os
import struct
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastlm.core.sharing import shared_opener

PREFIX = struct.Struct("<III")
# A killed process loses nothing that it wrote. This bounds what a power cut loses.
SYNC_SECONDS = 2.0
# Ends a results file whose journal holds a person's work, so that a copy which lacks the journal is noticed.
# HDF5 reads nothing beyond the length that its own header states.
MARK = b"\nfastlm: keep this file with its journal\n"

Entry = dict[str, Any]


def journal_path(results_path: Path) -> Path:
    return results_path.with_name(f"{results_path.name}.journal")


def is_marked(results_path: Path) -> bool:
    with suppress(OSError), open(results_path, "rb", opener=shared_opener) as file:
        file.seek(-len(MARK), os.SEEK_END)
        return file.read() == MARK
    return False


def mark(results_path: Path) -> None:
    with suppress(OSError):  # Windows refuses while R or HDFView has it open
        if results_path.stat().st_nlink <= 1 and not is_marked(results_path):  # a hard link may be a backup
            with results_path.open("ab") as file:
                file.write(MARK)


def unmark(results_path: Path) -> None:
    if is_marked(results_path):
        os.truncate(results_path, results_path.stat().st_size - len(MARK))


class Journal:
    """An open journal. `end` is where its whole entries stop."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        opener = None if writable else shared_opener
        self._file = open(path, "ab+" if writable else "rb", buffering=0, opener=opener)  # noqa: SIM115
        self._seeking = threading.Lock()
        self._closing = threading.Event()
        self._syncer = ThreadPoolExecutor(1, "fastlm-sync")  # so that no worker waits for the disk
        self._sync: Future[None] | None = None
        self.end = 0

    def entries(self, revision: str) -> Iterator[tuple[Entry, int]]:
        """Each whole entry and the offset of its bytes; none if the journal belongs to another revision."""
        size = self.size()
        while self.end + PREFIX.size <= size:
            start = self.end + PREFIX.size
            text_size, data_size, checksum = PREFIX.unpack(self.read(self.end, PREFIX.size).ljust(PREFIX.size, b"\0"))
            if text_size == 0 or start + text_size + data_size > size:
                return
            body = self.read(start, text_size + data_size)
            if zlib.crc32(body) != checksum:
                return
            entry = json.loads(body[:text_size])
            if self.end == 0 and entry.get("revision") != revision:
                return
            self.end = start + len(body)
            yield entry, start + text_size

    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def read(self, offset: int, size: int) -> bytes:
        with self._seeking:
            self._file.seek(offset)
            return self._file.read(size)

    def append(self, entry: Entry, data: bytes = b"") -> int:
        """Add an entry, and return the offset of its bytes."""
        text = json.dumps(entry).encode()
        whole = b"".join((PREFIX.pack(len(text), len(data), zlib.crc32(data, zlib.crc32(text))), text, data))
        with self._seeking:
            if self.size() != self.end:
                self._file.truncate(self.end)  # what a crash or a full disk left of an entry
            rest = memoryview(whole)
            while rest:
                rest = rest[self._file.write(rest) :]
            self.end += len(whole)
        if self._sync is None or self._sync.done():
            last, self._sync = self._sync, self._syncer.submit(self._sync_soon)
            if last:
                last.result()  # some file systems report a full disk only there
        return self.end - len(data)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def _sync_soon(self) -> None:
        if not self._closing.wait(SYNC_SECONDS):
            self.sync()

    def close(self) -> None:
        self._closing.set()
        self._syncer.shutdown()
        self._file.close()
