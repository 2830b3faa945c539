"""A results file that stays open for long, while other processes write to it too."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastlm.batch.store.appending import Appender
from fastlm.batch.store.hdf_open import open_hdf
from fastlm.batch.store.lock import sole_writer
from fastlm.batch.store.reader import Results
from fastlm.batch.store.writer import merge_journal
from fastlm.core.errors import BusyError, ResultsError

PAUSES = (0.02, 0.2)  # seconds between tries to open: on Windows, a merge leaves the file's name free for a moment


class SharedResults:
    """Holds the file's lock only during a turn. Threads may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._state: _State | None = _open(self.path)
        self._mutex = threading.RLock()
        self._has_written = False

    @contextmanager
    def reading(self) -> Iterator[Results]:
        """The file as it is now. It is valid only within the block, and other threads wait for that to end."""
        with self._mutex:
            yield self._current()

    @contextmanager
    def turn(self) -> Iterator[Appender]:
        """The file as it is now, to add to. All that the block adds is on the disk when it ends, or else none is."""
        with self._mutex:
            state = self._current()  # before the lock too, so that the lock is not held through a slow opening
            with state.locked() as confirm:
                state = self._current()
                with state.adding(confirm):
                    yield state
            self._has_written = True

    def merge(self) -> None:
        with self._mutex:
            merge_journal(self.path)

    def close(self) -> None:
        """Merge the edits into the file, if that is quick and nobody else is writing."""
        with self._mutex:
            state, self._state = self._state, None
            if state is None:
                return
            with state:
                due = self._has_written and self.path.exists() and state.is_worth_merging()
            if due:
                with suppress(BusyError):  # that writer will
                    merge_journal(self.path)

    def _current(self) -> "_State":
        if self._state is None:
            raise ResultsError(f"{self.path}: it has been closed")
        if not self._state.catch_up():
            old, self._state = self._state, _open(self.path)
            old.close()
        return self._state


def _open(path: Path) -> "_State":
    for pause in PAUSES:
        with suppress(ResultsError):
            return _State(path)
        time.sleep(pause)
    return _State(path)


class _State(Appender):
    """One revision of the file, and its growing journal."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self._target, self._confirm_lock = Path(os.path.realpath(path)), self._refuse

    def catch_up(self) -> bool:
        """Take in what others have added. False if the file has been written anew."""
        journal, known = self._open_journal(), self._journal.end if self._journal else 0
        if self._revision() != self._file.attributes["revision"] or (journal.size() if journal else 0) < known:
            if journal:
                journal.close()
            return False
        self._switch_to(journal)
        self._read_journal()
        return True

    @contextmanager
    def locked(self) -> Iterator[Callable[[], None]]:
        self._check_writable()
        with self._writing(), sole_writer(self._target) as confirm:
            yield confirm

    @contextmanager
    def adding(self, confirm_lock: Callable[[], None]) -> Iterator[None]:
        self._confirm_lock = confirm_lock
        try:
            with self.together():
                yield
            self._sync()
        finally:
            self._confirm_lock = self._refuse
            if self._appending:  # on Windows, nobody could delete a journal that we kept open for writing
                self._switch_to(self._open_journal())

    def _revision(self) -> str | None:
        with suppress(OSError), open_hdf(self._target) as file:
            return str(file.attrs.get("revision"))
        return None
