"""Where a report keeps its pictures: inside the page, or in a folder beside it."""

import base64
import os
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from fastlm.core.writing.access import common_readers, readers_of, restrict
from fastlm.core.writing.atomic import Note, leftovers, replacing

MOST_EMBEDDED = 200  # pictures, some 12 MB: a page that opens at once and that mail still carries
OURS = re.compile(r"[0-9a-f]{32}(-stand-in)?\.(jpg|part)")


class Gallery:
    """Pictures by name. A folder keeps them from one report to the next."""

    def __init__(self, page: Path, count: int, readers: int, note: Note) -> None:
        self._note = note
        self._readers = common_readers(readers, readers_of([page], page.parent))  # a page may have been made private
        self.folder = page.with_name(f"{page.stem}_pictures")
        self.embedded = count <= MOST_EMBEDDED
        self._used: set[str] = set()

    def find(self, name: str) -> str | None:
        """The address of a picture that is there already."""
        if self.embedded or not (self.folder / f"{name}.jpg").is_file():
            return None
        restrict(self.folder / f"{name}.jpg", self._readers)
        return self._address(f"{name}.jpg")

    def add(self, name: str, jpeg: bytes, *, stand_in: bool) -> str:
        """Keep a picture, and give its address. `find` passes over a stand-in, since the scan may be back by then."""
        if self.embedded:
            return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
        target = self.folder / f"{name}{'-stand-in' * stand_in}.jpg"
        # To wait for the disk would cost more than to draw, and a picture is named by a hash of what it shows.
        with replacing(target, self._readers, durable=False, note=self._note) as temporary:
            temporary.write_bytes(jpeg)
        return self._address(target.name)

    def sweep(self) -> None:
        """Remove the pictures that this report does not show, such as those of a person who has withdrawn."""
        with suppress(FileNotFoundError, NotADirectoryError):
            for unfinished in chain.from_iterable(leftovers(self.folder).values()):
                unfinished.unlink()
            for name in os.listdir(self.folder):
                if OURS.fullmatch(name) and name not in self._used:
                    (self.folder / name).unlink()
        if self.embedded:
            with suppress(OSError):  # it is absent, or holds something of the user's
                self.folder.rmdir()

    def _address(self, name: str) -> str:
        self._used.add(name)
        return f"{quote(os.fsencode(self.folder.name))}/{name}"
