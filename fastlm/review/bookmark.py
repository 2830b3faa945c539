"""Which scan of a study was open last, so that the next start returns to it."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastlm.batch.store import Results
from fastlm.core.errors import OutputError
from fastlm.core.writing.atomic import replacing


class Bookmark:
    """A small file in a user's own folder, since colleagues who share a study are each somewhere else in it.

    It holds a hash of the scan's id and content together, which tells nothing once that scan has been removed.
    """

    def __init__(self, folder: Path, results: Path) -> None:
        self._path = folder / f"{_digest(str(results.resolve()))}.json"

    def read(self, results: Results) -> dict[str, Any]:
        """The scan's id and the list's filter, or None for each."""
        with suppress(OSError, ValueError, TypeError):
            key, chosen = json.loads(self._path.read_bytes())
            found = (scan_id for scan_id in results.paths if _digest(scan_id, results.source(scan_id).sha256) == key)
            return {"id": next(found, None), "filter": str(chosen)}
        return {"id": None, "filter": None}

    def write(self, scan_id: str, sha256: str, chosen: str) -> None:
        with suppress(OSError, OutputError):  # a home that cannot be written is no reason to stop reviewing
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path, durable=False) as temporary:
                temporary.write_bytes(json.dumps([_digest(scan_id, sha256), chosen]).encode())


def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]
