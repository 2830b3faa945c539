"""One writer at a time. The operating system holds the lock, so it ends with the process, however that ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastlm.errors import ResultsError

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Hold the right to write `path`, or raise at once if another writer has it."""
    marker = path.with_name(f".{path.name}.lock")
    while True:
        with marker.open("ab") as file:
            try:
                _lock(file.fileno())
            except (BlockingIOError, PermissionError):
                raise ResultsError(f"{path}: another fastlm is writing to it; wait for that one to finish") from None
            # The last writer may have deleted the marker between our opening and our locking it.
            if os.fstat(file.fileno()).st_nlink == 0:
                continue
            try:
                yield
            finally:
                with suppress(OSError):  # Windows cannot delete an open file; a marker alone blocks nobody
                    marker.unlink()
            return
