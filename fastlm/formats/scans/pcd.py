"""The Point Cloud Library's PCD: text, binary, or binary and packed with LZF."""

import re
import struct

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.files import quote
from fastlm.formats.limits import MAX_SCAN_BYTES, check_counts
from fastlm.formats.scans.tables import load_rows, plain_numbers
from fastlm.formats.sources import Source

MAX_HEADER_BYTES = 2**16
END = re.compile(rb"(?i)(?:^|[\r\n])[ \t]*DATA[ \t]+(\w+)[ \t]*(?:\r\n|\n|\r)")
TYPES = {("f", "4"), ("f", "8"), *((kind, size) for kind in "iu" for size in "1248")}
SIZES = struct.Struct("<II")  # packed, and unpacked
LZF_GAIN = 88  # at most: three bytes repeat 264
Fields = list[tuple[str, np.dtype, int]]  # each one's name, type and number of values
Columns = dict[str, np.ndarray]  # of the fields that hold one value


def read_pcd(path: Source) -> Scan:
    data = path.read_bytes()
    if not (end := END.search(data, 0, MAX_HEADER_BYTES)):
        raise ScanError(f"{path}: is cut, or is not PCD: its header has no DATA line")
    header = data[: end.end()].decode("utf-8-sig", "replace").lower().splitlines()
    fields, count = _layout({words[0]: words[1:] for line in header if (words := line.split())}, path)
    match end[1].lower():
        case b"ascii":
            columns = _from_text(data[end.end() :], len(header) + 1, fields, count, path)
        case b"binary":
            columns = _from_rows(data, end.end(), fields, count, path)
        case b"binary_compressed":
            columns = _from_planes(data, end.end(), fields, count, path)
        case kind:
            raise ScanError(f"{path}: its DATA must be ascii, binary or binary_compressed, not {quote(kind)}")
    # PCL keeps points as they are, and VIEWPOINT only says where the sensor was.
    return Scan(np.column_stack([columns[axis] for axis in "xyz"]), None, _colors(columns), name=str(path))


def _layout(header: dict[str, list[str]], path: Source) -> tuple[Fields, int]:
    """The fields, and the number of points."""

    def numbers(key: str, length: int, default: str = "") -> list[int]:
        words = header.get(key, [default] * length)
        if len(words) != length or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
            raise ScanError(f"{path}: its header needs {length} whole number{'s' * (length != 1)} after {key.upper()}")
        return list(map(int, words))

    names, kinds, sizes = (header.get(key, []) for key in ("fields", "type", "size"))
    if not len(names) == len(kinds) == len(sizes) or not TYPES.issuperset(zip(kinds, sizes, strict=True)):
        raise ScanError(f"{path}: its header does not give each of its FIELDS a valid TYPE and SIZE")
    types = [np.dtype(f"<{kind}{size}") for kind, size in zip(kinds, sizes, strict=True)]
    fields = list(zip(names, types, numbers("count", len(names), "1"), strict=True))
    if not {name for name, _, values in fields if values == 1} >= {"x", "y", "z"}:
        raise ScanError(f"{path}: its FIELDS lack x, y and z")
    (count,) = numbers("points", 1) if "points" in header else [numbers("width", 1)[0] * numbers("height", 1, "1")[0]]
    check_counts(path, count)
    if count == 0:
        raise ScanError(f"{path}: the file holds no vertices")
    if count * _row_bytes(fields) > MAX_SCAN_BYTES:
        raise ScanError(f"{path}: its points pass the limit of {MAX_SCAN_BYTES:,} bytes")
    return fields, count


def _row_bytes(fields: Fields) -> int:
    return sum(kind.itemsize * values for _, kind, values in fields)


def _from_text(text: bytes, first: int, fields: Fields, count: int, path: Source) -> Columns:
    lines = plain_numbers(text).replace(b",", b".").splitlines()
    width = sum(values for _, _, values in fields)
    table = load_rows(lines, range(first, first + len(lines)), path, f"a point of {width} numbers")
    if table.shape != (count, width):
        cause = f"it states {count:,} points of {width} numbers, and has {len(table):,} of {table.shape[1]}"
        raise ScanError(f"{path}: line {first + len(lines) - 1}: the file is cut or damaged: {cause}")
    columns, start = {}, 0
    for name, _, values in fields:
        if values == 1:
            columns[name] = table[:, start]
        start += values
    for name in columns.keys() & {"rgb", "rgba"}:  # written as an integer, or as the float that has its bits
        packed = columns[name]
        is_integer = (packed % 1 == 0).all() and np.abs(packed).max() <= 2**32
        columns[name] = packed.astype(np.int64).astype("<u4") if is_integer else packed.astype("<f4")
    return columns


def _from_rows(data: bytes, start: int, fields: Fields, count: int, path: Source) -> Columns:
    step, columns = _row_bytes(fields), {}
    _check_size(data, start + count * step, path)
    for name, kind, values in fields:
        if values == 1:
            columns[name] = np.ndarray(count, kind, data, start, (step,))
        start += kind.itemsize * values
    return columns


def _from_planes(data: bytes, start: int, fields: Fields, count: int, path: Source) -> Columns:
    """Packed data holds one field of all points after another."""
    import lzf

    _check_size(data, start + SIZES.size, path)
    packed, size = SIZES.unpack_from(data, start)
    start += SIZES.size
    _check_size(data, start + packed, path)
    if size != count * _row_bytes(fields):  # PCL leaves out the fields that only pad a row
        fields = [field for field in fields if field[0] != "_"]
    try:
        fits = size == count * _row_bytes(fields) and size <= LZF_GAIN * packed
        planes = lzf.decompress(data[start : start + packed], size) if fits else None
    except ValueError:
        planes = None
    if planes is None or len(planes) != size:
        raise ScanError(f"{path}: byte {start:,}: the packed data is damaged: it does not give {count:,} points")
    columns, start = {}, 0
    for name, kind, values in fields:
        if values == 1:
            columns[name] = np.frombuffer(planes, kind, count, start)
        start += count * kind.itemsize * values
    return columns


def _check_size(data: bytes, needed: int, path: Source) -> None:
    if len(data) < needed:
        raise ScanError(f"{path}: byte {len(data):,}: the file is cut: its points need {needed:,} bytes")


def _colors(columns: Columns) -> np.ndarray | None:
    packed = columns.get("rgb", columns.get("rgba"))
    if packed is None or packed.itemsize != 4:
        return None
    return np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4)[:, 2::-1]  # blue is the lowest byte
