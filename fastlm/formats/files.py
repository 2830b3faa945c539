"""Checks on a file before it is read, and finding the files that it names."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from fastlm.errors import FastlmError

PathLike = str | os.PathLike[str]


def check_file(path: Path, limit: int, error: type[FastlmError]) -> None:
    """Raise `error` unless this is an ordinary file of 1 to `limit` bytes."""
    try:
        status = path.stat()
    except (OSError, ValueError) as fault:
        raise error(f"{path}: cannot be read: {getattr(fault, 'strerror', fault)}") from None
    if not stat.S_ISREG(status.st_mode):
        raise error(f"{path}: is {'a folder, ' if stat.S_ISDIR(status.st_mode) else ''}not a file")
    if status.st_size == 0:
        raise error(f"{path}: the file is empty")
    if status.st_size > limit:
        raise error(f"{path}: it has {status.st_size:,} bytes, and the limit is {limit:,}")


def suffix_of(path: PathLike, suffixes: Iterable[str]) -> str | None:
    """The longest of the suffixes that the name ends in, in any letter case."""
    name = Path(path).name.lower()
    return max((suffix for suffix in suffixes if name.endswith(suffix)), key=len, default=None)


def find_beside(folder: Path, reference: str) -> Path | None:
    """The local file that a scan in `folder` means, though the reference was written on another machine."""
    written = PureWindowsPath(reference.strip().strip('"'))  # splits at both kinds of slash
    if written.anchor or ":" in reference:
        # An absolute path or a URL may lead to a network, so only its last parts are looked for, below the folder.
        choices = [written.parts[1:][-1:], written.parts[1:][-2:]]
    else:
        choices = [written.parts, written.parts[-1:]]
    for parts in choices:
        with suppress(OSError, ValueError):
            path = folder
            for part in parts:
                path = _in_any_case(path, part)
            if path.is_file():
                return path
    return None


def _in_any_case(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        name = next((entry for entry in os.listdir(folder) if entry.lower() == name.lower()), name)
    return folder / name


def quote(text: str | bytes) -> str:
    """A piece of a file, short and printable enough for a message."""
    if isinstance(text, bytes):
        text = text[:200].decode(errors="replace")
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")
