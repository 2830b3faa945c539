"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path

from fastlm.core.errors import OutputError
from fastlm.core.sharing import replace_file
from fastlm.core.writing.access import EVERYONE, create_file, create_folder
from fastlm.core.writing.irreplaceable import spare_results

TEMPORARY = re.compile(r"\.(.*)\.[0-9a-f]{8}\.tmp", re.DOTALL)
STEM_BYTES = 200  # of a name, kept in those made from it: a file system takes 255


@contextmanager
def replacing(
    path: str | os.PathLike[str],
    readers: int = EVERYONE,
    *,
    durable: bool = True,
    note: "Note | None" = None,
    over_results: bool = False,
) -> Iterator[Path]:
    """Yield an empty file beside `path`, which takes its place, mode and group if the block ends well.

    It is closed to all but `readers`. Unless `durable`, a power cut may damage it. `note` names it for as long as it
    exists. Only the store writes `over_results`.
    """
    target = Path(path)
    if TEMPORARY.fullmatch(target.name):  # a caller is replacing already, and has handed its file to a writer
        yield target
        return
    if not over_results:
        spare_results(target)
    temporary = target.parent / f".{short_name(target)}.{secrets.token_hex(4)}.tmp"
    with naming_failure(target), note.kept() if note else nullcontext():
        create_folder(target.parent, readers)
        try:
            if note:
                note.add(temporary)
            create_file(temporary, readers, like=target)
            mode = temporary.stat().st_mode
            if read_only := not mode & 0o200:
                temporary.chmod(mode | 0o600)
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            if read_only:
                temporary.chmod(mode)
            replace_file(temporary, target)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise


@contextmanager
def naming_failure(path: Path) -> Iterator[None]:
    """Around the writing of a file: any failure is an OutputError that names it."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error


def short_name(path: Path) -> str:
    """A file's name, with room left for a suffix."""
    return path.name.encode("utf-8", "ignore")[:STEM_BYTES].decode("utf-8", "ignore")


def leftovers(folder: Path) -> dict[str, list[Path]]:
    """What killed writers left in a folder, by the `short_name` of the file that they were writing."""
    found: dict[str, list[Path]] = {}
    with suppress(OSError):
        for match in filter(None, map(TEMPORARY.fullmatch, os.listdir(folder))):
            found.setdefault(match[1], []).append(folder / match[0])
    return found


class Note:
    """A file beside `source` that names the files being made from it, for `remove_noted` to find after a kill."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        real = Path(os.path.realpath(source))
        self._path = real.with_name(f".{short_name(real)}.{secrets.token_hex(4)}.writing")
        self._keepers = 0
        self._places = cache(self._ways_to)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The note goes when the outermost block ends. One round many files saves making it for each."""
        self._keepers += 1
        try:
            yield
        finally:
            self._keepers -= 1
            if not self._keepers:
                with suppress(OSError):
                    self._path.unlink()

    def add(self, temporary: Path) -> None:
        places = (os.path.join(folder, temporary.name) for folder in self._places(temporary.parent))
        # Results may be read from a folder that takes no file.
        with suppress(OSError), open(self._path, "ab", buffering=0, opener=partial(os.open, mode=0o600)) as file:
            file.write(b"".join(os.fsencode(place) + b"\0" for place in places))

    def _ways_to(self, folder: Path) -> list[str]:
        ways = [os.path.realpath(folder)]
        with suppress(ValueError):  # they lie on different drives
            ways.append(os.path.relpath(ways[0], self._path.parent))  # for a study that is moved as a whole
        return ways


def remove_noted(source: str | os.PathLike[str]) -> None:
    """Delete the unfinished files that were being made from `source`, wherever they lie."""
    real = Path(os.path.realpath(source))
    pattern = re.compile(re.escape(f".{short_name(real)}.") + r"[0-9a-f]{8}\.writing")
    for note in real.parent.glob(".*.writing"):
        if pattern.fullmatch(note.name):
            try:
                for place in note.read_bytes().split(b"\0"):
                    if TEMPORARY.fullmatch((unfinished := real.parent / os.fsdecode(place)).name):
                        unfinished.unlink(missing_ok=True)
                note.unlink(missing_ok=True)
            except OSError as error:
                raise OutputError(
                    f"{error.filename}: an unfinished output left it, and it cannot be deleted: {error.strerror}"
                ) from error
