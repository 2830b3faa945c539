"""Where a command may write: never over one of its inputs, and never outside the folder that it was given."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from fastlm.errors import ArgumentError
from fastlm.formats.files import PathLike
from fastlm.store import Results

# What Windows forbids in a name, and the sign that escapes it.
_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"\\|?*%]')


class Inputs:
    """A results file, its scans and its model, and any other files that a command reads."""

    def __init__(self, results: Results, *others: PathLike | None) -> None:
        self._results, self._others = results, others

    def protect(self, path: PathLike) -> None:
        """Raise ArgumentError if `path` is one of them, by whatever name."""
        if os.path.exists(path):
            _refuse(path, self._identities)

    @cached_property
    def _identities(self) -> set[tuple[int, int] | None]:
        results = self._results
        scans = (results.source(scan_id).path for scan_id in (*results, *results.failures))
        return {_identity(path) for path in (results.path, results.header.model_path, *self._others, *scans) if path}


def protect_files(path: PathLike, *inputs: PathLike | None) -> None:
    """Raise ArgumentError if `path` is one of these files, by whatever name."""
    _refuse(path, {_identity(one) for one in inputs if one})


def path_for(folder: PathLike, scan_id: str, suffix: str) -> Path:
    """`folder/<id><suffix>`. An id that is no plain relative path is percent-encoded, so that each has its own file."""
    parts = _FORBIDDEN.sub(lambda match: quote(match[0]), scan_id).split("/")
    if {"", ".", ".."} & set(parts):
        parts = ["%2F".join(parts)]
    return Path(folder, *parts[:-1], parts[-1] + suffix)


def _refuse(path: PathLike, identities: set[tuple[int, int] | None]) -> None:
    if (identity := _identity(path)) and identity in identities:
        raise ArgumentError(f"{path}: it is an input, and would be overwritten; choose another output")


def _identity(path: PathLike) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None
