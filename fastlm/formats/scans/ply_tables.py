"""The elements of a PLY file as NumPy records. Rows whose lists differ in length go to separate tables."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.formats.files import quote
from fastlm.formats.scans.ply_header import Element, Header
from fastlm.formats.scans.tables import load_rows, plain_numbers
from fastlm.formats.sources import Source

MAX_LIST = 1024  # items: a polygon has a few corners
MAX_TABLES = 256
Tables = list[np.ndarray]


def text_tables(data: bytes, header: Header, path: Source) -> Iterator[tuple[Element, Tables]]:
    lines = plain_numbers(data[header.size :]).replace(b",", b".").splitlines()
    numbers: Sequence[int] = range(header.lines + 1, header.lines + 1 + len(lines))
    if not all(map(bytes.strip, lines)):
        numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
        lines = [line for line in lines if line.strip()]
    start = 0
    for element in header.elements:
        rows = slice(start, start := start + element.count)
        if start > len(lines):
            raise _cut(path, f"line {numbers[-1] if numbers else header.lines}", element)
        yield element, _from_lines(lines[rows], numbers[rows], element, path) if element.count else []


def _from_lines(lines: list[bytes], numbers: Sequence[int], element: Element, path: Source) -> Tables:
    what = f"a {element.name} as the header describes it"
    # Text may hold more digits than the type that is declared.
    element = replace(element, types={name: kind.replace("f4", "f8") for name, kind in element.types.items()})
    groups = defaultdict(list)
    for row, line in enumerate(lines if element.lists else ()):
        groups[len(line.split())].append(row)
    tables = []
    for rows in groups.values() or [None]:
        some = lines if rows is None else [lines[row] for row in rows]
        places = numbers if rows is None else [numbers[row] for row in rows]
        lengths, words, column = [], some[0].split(), 0
        for name in element.types:
            if name in element.lists:
                word = b"".join(words[column : column + 1])
                lengths.append(int(word) if word.isdigit() and len(word) < 5 else 0)
                column += lengths[-1]
            column += 1
        table = load_rows(some, places, path, what, dtype=_record(element, lengths), ndmin=1, comments=None)
        if len(odd := _odd_rows(table, element)) or len(table) != len(some):
            row = odd[0] if len(odd) else 0
            raise ScanError(f"{path}: line {places[row]}: {quote(some[row])} is not {what}")
        tables.append(table)
    return _vertices_in_order(tables, groups.values(), element)


def binary_tables(data: bytes, header: Header, path: Source) -> Iterator[tuple[Element, Tables]]:
    offset = header.size
    for element in header.elements:
        if element.count == 0 or not element.types:
            continue
        if offset + element.count * _record(element, [0] * len(element.lists)).itemsize > len(data):
            raise _cut(path, f"byte {len(data):,}", element)
        record = _record(element, next(iter(_walk(data, offset, element, 1, path)[0])))
        if offset + element.count * record.itemsize <= len(data):
            table = np.frombuffer(data, record, element.count, offset)
            if len(_odd_rows(table, element)) == 0:
                offset += table.nbytes
                yield element, [table]
                continue
        groups, offset = _walk(data, offset, element, element.count, path)
        tables = []
        for lengths, starts in groups.items():
            record = _record(element, lengths)
            at_every_byte = np.ndarray(len(data) - record.itemsize + 1, record, data, strides=(1,))
            tables.append(at_every_byte[starts])
        yield element, _vertices_in_order(tables, groups.values(), element)


def _vertices_in_order(tables: Tables, places: Iterable[list[int]], element: Element) -> Tables:
    """Faces know a vertex by its row, so vertices go back into one table, without their lists."""
    if element.name != "vertex" or len(tables) == 1:
        return tables
    order = np.argsort(np.concatenate(list(places)))
    joined = np.empty(len(order), [field for field in element.types.items() if field[0] not in element.lists])
    for name in joined.dtype.names or ():
        joined[name] = np.concatenate([table[name] for table in tables])[order]
    return [joined]


def _walk(
    data: bytes, offset: int, element: Element, count: int, path: Source
) -> tuple[dict[tuple[int, ...], list[int]], int]:
    """Where the rows start, by the lengths of their lists, and where the last ends."""
    steps, scalars = [], 0
    for name, kind in element.types.items():
        if name in element.lists:
            code = element.lists[name]
            length = struct.Struct(code[0] + {"1": "B", "2": "H", "4": "I", "8": "Q"}[code[-1]])
            steps.append((scalars, length.unpack_from, length.size, np.dtype(kind).itemsize))
            scalars = 0
        else:
            scalars += np.dtype(kind).itemsize
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    try:
        for _ in range(count):
            start = offset
            lengths: tuple[int, ...] = ()
            for before, unpack, size, item_size in steps:
                lengths += unpack(data, offset + before)
                offset += before + size + lengths[-1] * item_size
                if lengths[-1] > MAX_LIST or len(groups) > MAX_TABLES:
                    raise ScanError(f"{path}: byte {start:,}: the {element.name} rows do not fit the header")
            offset += scalars
            groups[lengths].append(start)
    except struct.error:
        offset = len(data) + 1
    if offset > len(data):
        raise _cut(path, f"byte {len(data):,}", element)
    return groups, offset


def _record(element: Element, lengths: Iterable[int]) -> np.dtype:
    fields: list[tuple] = []
    remaining = iter(lengths)
    for name, kind in element.types.items():
        if name in element.lists:
            fields += [(f"{name} length", element.lists[name]), (name, kind, (next(remaining),))]
        else:
            fields.append((name, kind))
    return np.dtype(fields)


def _odd_rows(table: np.ndarray, element: Element) -> np.ndarray:
    """The rows whose lists are not as long as the table's."""
    odd = np.zeros(len(table), bool)
    for name in element.lists:
        odd |= table[f"{name} length"] != table[name].shape[1]
    return np.flatnonzero(odd)


def _cut(path: Source, place: str, element: Element) -> ScanError:
    return ScanError(f"{path}: {place}: the file is cut: it ends before its {element.count:,} {element.name} rows do")
