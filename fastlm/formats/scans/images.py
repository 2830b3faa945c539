"""Finding the images that a scan names."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.texture import IMAGE_FAULTS, Image, open_image, unusable
from fastlm.formats.files import find_beside


class Images:
    """The usable images of one scan, and a note for each of the others."""

    def __init__(self) -> None:
        self.found: list[Image] = []
        self.notes: list[str] = []
        self._indices: dict[Path | str, int] = {}

    def find(self, folder: Path | None, references: Iterable[str]) -> int:
        """Add the first of the references that exists. Returns its index in `found`, or -1."""
        reference = ""
        for reference in references:
            if path := find_beside(folder, reference):
                return self.add(path, path.name)
        self.note(unusable(reference, "it is missing"))
        return -1

    def add(self, image: Path | bytes, name: str) -> int:
        """Check an image's header, once for each path or name. Returns its index in `found`, or -1."""
        key = image if isinstance(image, Path) else name
        if key not in self._indices:
            try:
                with open_image(image):
                    self._indices[key] = len(self.found)
                    self.found.append(image)
            except IMAGE_FAULTS as error:
                self._indices[key] = -1
                self.note(unusable(name, error))
        return self._indices[key]

    def keep(self, pixels: ArrayLike) -> int:
        """Add (H, W, 3) RGB. Returns its index in `found`."""
        self.found.append(np.asarray(pixels))
        return len(self.found) - 1

    def note(self, text: str) -> None:
        if len(self.notes) < 10 and text not in self.notes:  # more would only bury the other notes
            self.notes.append(text)
