"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    note: Path | None = None,
    over_results: bool = False,
) -> Iterator[Path]:
    """Yield an empty file beside `path`, which takes its place, mode and group if the block ends well.

    It is closed to all but `readers`. Unless `durable`, a power cut may damage it. `note` is a file that names it for
    as long as it exists, so that `remove_noted` finds it after a kill. Only the store writes `over_results`.
    """
    target = Path(path)
    if TEMPORARY.fullmatch(target.name):  # a caller is replacing already, and has handed its file to a writer
        yield target
        return
    if not over_results:
        spare_results(target)
    temporary = target.parent / f".{short_name(target)}.{secrets.token_hex(4)}.tmp"
    with naming_failure(target):
        create_folder(target.parent, readers)
        try:
            if note:
                _leave_note(note, temporary)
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
        finally:
            temporary.unlink(missing_ok=True)
            if note:
                with suppress(OSError):
                    note.unlink()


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


def note_beside(source: str | os.PathLike[str]) -> Path:
    """A new name for a note about a file that is being made from `source`."""
    real = Path(os.path.realpath(source))
    return real.with_name(f".{short_name(real)}.{secrets.token_hex(4)}.writing")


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


def _leave_note(note: Path, temporary: Path) -> None:
    places = [os.path.realpath(temporary)]
    with suppress(ValueError):  # they lie on different drives
        places.append(os.path.relpath(places[0], note.parent))  # for a study that is moved as a whole
    with suppress(OSError):  # results may be read from a folder that takes no file
        note.touch(0o600)
        note.write_bytes(b"\0".join(map(os.fsencode, places)))
