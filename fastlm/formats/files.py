"""Checks on a file before it is read, and finding the files that it names."""

import gzip
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path, PureWindowsPath

from fastlm.core.errors import FastlmError, LandmarkError, ScanError
from fastlm.formats.limits import MAX_UNPACKED_BYTES
from fastlm.formats.sources import COPY_PREFIX, Source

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


def require_extra(name: object, module: str, extra: str) -> None:
    """Raise ScanError, for the scan of this name, unless the module that this extra brings is installed."""
    if find_spec(module) is None:
        raise ScanError(f'{name}: reading it needs an extra; install that with: pip install "fastlm[{extra}]"')


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Around the reading of a text file of landmarks or labels: any fault is a LandmarkError that names the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise LandmarkError(f"{path}: byte {error.start}: the text is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise LandmarkError(f"{path}: cannot be read: {error.strerror or error}") from error
    except LandmarkError as error:
        raise LandmarkError(f"{path}: {error}") from None


def name_from(raw: bytes) -> str:
    """A file's name as a scan file spells it. On Windows, `os.fsdecode` raises on bytes that are not UTF-8."""
    return raw.decode("utf-8", "surrogateescape")


def read_unpacked(path: Source) -> bytes:
    """The bytes of a scan file that may be packed with gzip."""
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            return file.read()
        pieces, size = [], 0
        try:
            with gzip.open(file) as packed:
                while piece := packed.read(2**22):
                    pieces.append(piece)
                    if (size := size + len(piece)) > MAX_UNPACKED_BYTES:
                        raise ScanError(f"{path}: it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ScanError(f"{path}: byte {file.tell():,}: the packed file is cut or damaged: {error}") from None
    return b"".join(pieces)


def suffix_of(path: PathLike, suffixes: Iterable[str]) -> str | None:
    """The longest of the suffixes that the name ends in, in any letter case."""
    name = Path(path).name.lower()
    return max((suffix for suffix in suffixes if name.endswith(suffix)), key=len, default=None)


def find_beside(folder: Path | None, reference: str) -> Path | None:
    """The local file that a scan in `folder` means, though the reference was written on another machine."""
    if folder is None or folder.name.startswith(COPY_PREFIX):  # the scan came as bytes
        return None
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
        name = _spellings(folder.absolute(), folder.stat().st_mtime_ns).get(name.lower(), name)
    return folder / name


@lru_cache(maxsize=8)
def _spellings(folder: Path, changed: int) -> dict[str, str]:
    """Kept until the folder changes, or thousands of scans that lack their textures would each list them all."""
    return {name.lower(): name for name in os.listdir(folder)}


def quote(text: str | bytes) -> str:
    """A piece of a file, short and printable enough for a message."""
    if isinstance(text, bytes):
        text = text[:200].decode(errors="replace")
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")


def line_number(text: bytes | memoryview, offset: int) -> int:
    """The line that holds this byte, from 1."""
    before = bytes(text[:offset])
    return 1 + max(before.count(b"\n"), before.count(b"\r"))
