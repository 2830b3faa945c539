"""The Face Recognition Grand Challenge's `.abs` range images."""

import re

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import unusable
from fastlm.formats.files import find_beside, line_number, read_unpacked
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.grids import grid_scan
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.numbers import numbers_in
from fastlm.formats.sources import Source

HEADER = re.compile(rb"(?i)\s*(\d{1,9}) +rows\s+(\d{1,9}) +columns\s+pixels[^:\r\n]*:")
INVALID = -999_999
SESSION = re.compile(r"(\d{5}d)(\d{1,9})")
IMAGE_SUFFIXES = (".ppm", ".png", ".jpg", ".bmp")


def read_frgc(path: Source) -> Scan:
    text = read_unpacked(path)
    if not (header := HEADER.match(text)):
        raise ScanError(f"{path}: line 1: is not an FRGC range image, which starts with lines such as '480 rows'")
    rows, columns = int(header[1]), int(header[2])
    check_counts(path, max(rows, 1) * max(columns, 1))

    def fault(cause: str, offset: int) -> ScanError:
        return ScanError(f"{path}: line {line_number(text, header.end() + offset)}: {cause}")

    needed = 4 * rows * columns
    values = numbers_in(memoryview(text)[header.end() :], needed, fault)
    if len(values) < needed:
        raise fault(f"the file is cut: it has {len(values):,} of its {needed:,} numbers", len(text))
    planes = values.reshape(4, rows, columns)
    valid = (planes[0] != 0) & (planes[1:] != INVALID).all(axis=0)
    # The photograph has the same pixels, from the top row down.
    uv = np.stack(np.meshgrid((np.arange(columns) + 0.5) / max(columns, 1), 1 - (np.arange(rows) + 0.5) / max(rows, 1)))
    return grid_scan(planes[1:], valid, uv, str(path), _photograph(path))


def _photograph(path: Source) -> Images:
    """It has the scan's name or, as the database is laid out, the next number: 02463d452.abs and 02463d453.ppm."""
    stem = re.sub(r"(?i)\.abs(\.gz)?$", "", path.name)
    names = [stem + suffix for suffix in IMAGE_SUFFIXES]
    if session := SESSION.fullmatch(stem):
        names.insert(1, f"{session[1]}{int(session[2]) + 1:0{len(session[2])}}.ppm")
    images = Images()
    if found := next(filter(None, (find_beside(path.parent, name) for name in names)), None):
        images.add(found, found.name)
    else:
        images.note(unusable(names[1 if session else 0], "it is missing"))
    return images
