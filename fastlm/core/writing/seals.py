"""How fastlm knows an output of its own, unedited: by a hash of its kind and content.

A mesh or a page carries that hash in a comment, its seal, which goes wherever the file goes. For other formats it
is kept in a hidden record in the folder. The record holds hashes alone: no name, no id and no face data.
"""

import hashlib
import io
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fastlm.core.writing.access import create_file, restrict

DIGITS = 32
BLANK_SEAL = "fastlm output " + "0" * DIGITS  # for a comment on a line of its own, which `Outputs` fills in
HEAD_BYTES = 256  # the seal's line ends within these
RECORD = ".fastlm-outputs"
_SEAL = re.compile(rb"^[^\n]*fastlm output ([0-9a-f]{%d})[^\n]*\n" % DIGITS, re.MULTILINE)


def digest_of(content: Path | bytes, kind: str) -> str:
    """The hash of an output, without the line that holds its seal."""
    file: BinaryIO
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        digest = hashlib.sha256(kind.encode() + b"\0" + _SEAL.sub(b"", file.read(HEAD_BYTES), 1))
        while block := file.read(1 << 16):  # fresh memory for a larger block costs more than hashing it
            digest.update(block)
    return digest.hexdigest()[:DIGITS]


def read_seal(path: Path) -> str | None:
    """A file's seal, whether or not it still fits the content."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        if match := _SEAL.search(file.read(HEAD_BYTES)):
            return match[1].decode()
    return None


def fill_seal(path: Path, digest: str) -> bool:
    """Whether the file had a place for it."""
    with path.open("rb+") as file:
        if match := _SEAL.search(file.read(HEAD_BYTES)):
            file.seek(match.start(1))
            file.write(digest.encode())
    return match is not None


def read_record(folder: Path) -> set[str]:
    """The hashes of the outputs that were written to a folder."""
    digests: set[str] = set()
    for record in _records(folder):
        with suppress(OSError):
            digests.update(record.read_bytes().decode("ascii", "replace").split())
    return digests


def add_to_record(folder: Path, digest: str, readers: int, known: set[str]) -> None:
    """Appended, so that commands that write to one folder at once lose none of each other's lines."""
    shared, own = _records(folder)
    record = own if shared.is_symlink() or (shared.exists() and not os.access(shared, os.R_OK | os.W_OK)) else shared
    with suppress(FileExistsError):
        create_file(record, readers)
    restrict(record, readers)
    if digest not in known:
        with record.open("ab") as file:
            file.write(f"{digest}\n".encode())
        known.add(digest)


def _records(folder: Path) -> tuple[Path, Path]:
    """The second serves in a shared folder where the first is another user's."""
    return folder / RECORD, folder / f"{RECORD}-{0 if sys.platform == 'win32' else os.getuid()}"
