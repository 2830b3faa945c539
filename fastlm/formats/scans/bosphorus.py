"""The Bosphorus database's `.bnt` range images."""

import struct

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.files import name_from
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.grids import grid_scan
from fastlm.formats.scans.images import Images
from fastlm.formats.sources import Source

HEADER = struct.Struct("<HHdH")  # rows, columns, the value of the background, the length of the photograph's name
COUNT = struct.Struct("<I")
PLANES = 5  # x, y, z, u, v


def read_bosphorus(path: Source) -> Scan:
    data = path.read_bytes()
    try:
        rows, columns, background, name_length = HEADER.unpack_from(data)
        (count,) = COUNT.unpack_from(data, HEADER.size + name_length)
    except struct.error:
        raise ScanError(f"{path}: byte {len(data):,}: the file is cut within its header") from None
    check_counts(path, rows * columns)
    start = HEADER.size + name_length + COUNT.size
    if count != PLANES * rows * columns:
        cause = f"it states {count:,} numbers for {rows} rows of {columns} columns"
        raise ScanError(f"{path}: byte {start - COUNT.size}: is not a Bosphorus range image: {cause}")
    if len(data) < (needed := start + 8 * count):
        raise ScanError(f"{path}: byte {len(data):,}: the file is cut: its {count:,} numbers need {needed:,} bytes")
    planes = np.frombuffer(data, "<f8", count, start).reshape(PLANES, rows, columns).copy()
    valid = (planes[:3] != background).all(axis=0)
    # The file does not say which way v runs. The photograph is upright and y is up, so y tells.
    y, v = planes[1][valid], planes[4][valid]
    if len(y) and (y - y.mean()) @ v < 0:
        planes[4] = 1 - planes[4]
    images = Images()
    named = name_from(data[HEADER.size : HEADER.size + name_length].rstrip(b"\0"))
    images.find(path.parent, [named, f"{path.stem}.png"])
    return grid_scan(planes[:3], valid, planes[3:], str(path), images)
