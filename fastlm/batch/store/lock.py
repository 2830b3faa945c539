"""One writer at a time. Where it can, the operating system holds the lock, so that it ends with the process."""

import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastlm.batch.store.lease import lease
from fastlm.core.errors import BusyError

WAIT_SECONDS = 1.0  # far longer than an editor holds the lock for one edit
RETRY_SECONDS = 0.01  # at most: by chance, so that two who keep meeting part


class _NoLocks(Exception):
    """The file system has none."""


@contextmanager
def sole_writer(path: Path) -> Iterator[Callable[[], None]]:
    """Hold the right to write `path`, or raise BusyError if another writer keeps it.

    Call what this yields before each write: it raises if the right has been lost.
    """
    deadline = time.monotonic() + WAIT_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                confirm = _acquire(path, stack)
                break
            except BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(random.SystemRandom().uniform(0, RETRY_SECONDS))
        yield confirm


def _acquire(path: Path, stack: ExitStack) -> Callable[[], None]:
    try:
        stack.enter_context(_locked(path.with_name(f".{path.name}.lock")))
    except BlockingIOError:
        raise BusyError(f"{path}: another fastlm is writing to it; wait for that one to finish") from None
    except _NoLocks:
        return stack.enter_context(lease(path))
    return _never_lost


def _never_lost() -> None:
    pass


if sys.platform == "win32":
    from fastlm.core.sharing import InUse, open_exclusive

    @contextmanager
    def _locked(marker: Path) -> Iterator[None]:
        try:
            descriptor = open_exclusive(marker)
        except InUse:
            raise BlockingIOError from None
        try:
            yield
        finally:
            os.close(descriptor)
            with suppress(OSError):  # the next writer has it already
                marker.unlink()
else:
    import fcntl

    @contextmanager
    def _locked(marker: Path) -> Iterator[None]:
        while True:
            with marker.open("ab") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except (BlockingIOError, PermissionError):  # SMB gives the second
                    raise BlockingIOError from None
                except OSError:  # ENOSYS, ENOLCK, EOPNOTSUPP, or a code of the file system's own
                    marker.unlink(missing_ok=True)
                    raise _NoLocks from None
                # The last writer may have deleted the marker between our opening and our locking it.
                if not (marker.exists() and os.path.samestat(marker.stat(), os.fstat(file.fileno()))):
                    continue
                try:
                    yield
                finally:
                    with suppress(OSError):  # a marker alone blocks nobody
                        marker.unlink()
                return
