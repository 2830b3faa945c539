"""One writer at a time on a POSIX file system that has no locks, as on some clusters.

Each writer makes a marker of its own and then looks for others, so of two that start together at least one sees the
other. It keeps touching its marker. One that has gone untouched for long, or whose process has ended, is deleted.
"""

import glob
import os
import secrets
import socket
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastlm.core.errors import BusyError, ResultsError

RENEW_SECONDS = 5.0
EXPIRY_SECONDS = 60.0  # long enough for a busy file server, and short beside a job's wait in a queue


@contextmanager
def lease(path: Path) -> Iterator[Callable[[], None]]:
    """As `sole_writer`. A writer that is suspended for longer than the expiry may lose its lease to another."""
    prefix = f".{path.name}.lock-"
    marker = path.with_name(f"{prefix}{_host()}-{os.getpid()}-{secrets.token_hex(4)}")
    ended = threading.Event()

    def confirm() -> None:
        try:
            os.utime(marker)
        except FileNotFoundError:
            raise ResultsError(f"{path}: another fastlm took it over while this one stood still; run again") from None

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(OSError):  # the next write finds out
                os.utime(marker)

    marker.touch(exist_ok=False)
    try:
        now = _touched(marker)  # by the file server's clock, as those of the nodes may differ
        for other in set(path.parent.glob(f"{glob.escape(prefix)}*-*-*")) - {marker}:
            with suppress(FileNotFoundError):
                if now - _touched(other) < EXPIRY_SECONDS and not _has_ended(other):
                    raise BusyError(
                        f"{path}: another fastlm is writing to it; wait for that one to finish, "
                        f"or for {EXPIRY_SECONDS:.0f} s if it was killed"
                    )
                other.unlink()
        threading.Thread(target=renew, name="fastlm-lease", daemon=True).start()
        yield confirm
    finally:
        ended.set()
        marker.unlink(missing_ok=True)


def _host() -> str:
    return f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"


def _touched(marker: Path) -> float:
    with suppress(PermissionError):
        marker.open("rb").close()  # which makes NFS ask the server, and not its cache
    return marker.stat().st_mtime


def _has_ended(marker: Path) -> bool:
    """Whether the marker's process is known to be gone, which only its own machine can tell."""
    _, host, process, _ = marker.name.rsplit("-", 3)
    if host == _host():
        try:
            os.kill(int(process), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False
