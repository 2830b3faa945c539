"""The name under which a scan's id is written: never outside the folder, and never that of another scan."""

import hashlib
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fastlm.formats.files import PathLike

NAME_BYTES = 255  # the longest name that file systems take
LONGEST_SUFFIX = 16  # bytes
KEPT_BYTES = 180  # of a name that is too long; a hash stands for the rest
CASE_MATTERS = sys.platform == "linux"  # elsewhere, a disk takes A.ply and a.ply for one file
# What Windows forbids in a name, and the sign that escapes it.
_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"\\|?*%]')
# Those, and all that may tell an id from its twin: capitals, accents and outer spaces.
_DISTINCTIVE = re.compile(_FORBIDDEN.pattern + r"|[A-Z]|[^\x00-\x7f]|^\s|\s$")
_NO_NAMES = frozenset({"", ".", ".."})


def path_for(folder: PathLike, scan_id: str, suffix: str, *, twin: bool = False) -> Path:
    """`folder/<id><suffix>`. An id that is no plain relative path is percent-encoded, so that each has its own file.

    So are the capitals of a `twin`, whose id differs from another only in letter case.
    """
    parts = _encoded(scan_id, twin).split("/")
    if not _NO_NAMES.isdisjoint(parts):
        parts = ["%2F".join(parts)]
    return Path(folder, *(_fitting(part, 0) for part in parts[:-1]), _fitting(parts[-1], len(suffix)) + suffix)


def paths_for(folder: PathLike, ids: Iterable[str], suffix: str) -> dict[str, Path]:
    """Id to path, for all the scans that share a folder."""
    keys = {scan_id: unicodedata.normalize("NFC", scan_id).casefold() for scan_id in ids}
    counts = Counter(() if CASE_MATTERS else keys.values())
    return {scan_id: path_for(folder, scan_id, suffix, twin=counts[key] > 1) for scan_id, key in keys.items()}


def cells_for(ids: Iterable[str]) -> dict[str, str]:
    """Id to its cell in a table. Readers strip a cell, so outer spaces are encoded where only they tell ids apart."""
    keys = {scan_id: scan_id.strip() for scan_id in ids}
    counts = Counter(keys.values())
    return {one: _encoded(one, True) if counts[key] > 1 and key != one else one for one, key in keys.items()}


def written_names(scan_id: str) -> set[str]:
    """Every name that these functions give an id, without the suffix."""
    names = {longest := _encoded(scan_id, True)}
    if len(longest) + LONGEST_SUFFIX <= NAME_BYTES and _NO_NAMES.isdisjoint(scan_id.split("/")):
        return {longest, _encoded(scan_id, False)}  # as for nearly every id, and ten times as quick
    for twin in (False, True):
        for suffix in ("", "." * LONGEST_SUFFIX):
            names.add(path_for("", scan_id, suffix, twin=twin).as_posix().removesuffix(suffix))
    return names


def _encoded(scan_id: str, twin: bool) -> str:
    def escape(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode("utf-8", "backslashreplace"))

    return (_DISTINCTIVE if twin else _FORBIDDEN).sub(escape, scan_id)


def _fitting(name: str, spare: int) -> str:
    whole = name.encode("utf-8", "backslashreplace")
    if len(whole) + spare <= NAME_BYTES:
        return name
    return f"{whole[:KEPT_BYTES].decode('utf-8', 'ignore')}~{hashlib.sha256(whole).hexdigest()[:16]}"
