"""What a PLY file says that it holds."""

import re
from dataclasses import dataclass, field

from fastlm.core.errors import ScanError
from fastlm.formats.files import name_from, quote
from fastlm.formats.limits import check_counts
from fastlm.formats.sources import Source

MAX_HEADER_BYTES = 2**20
MAX_PROPERTIES = 1000  # Gaussian splats have about 60
END = re.compile(rb"[\r\n]end_header[ \t]*(?:\r\n|\n|\r)")
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPES = {
    name: code
    for code, names in {
        "i1": "char int8",
        "u1": "uchar uint8",
        "i2": "short int16",
        "u2": "ushort uint16",
        "i4": "int int32",
        "u4": "uint uint32",
        "i8": "int64",
        "u8": "uint64",
        "f4": "float float32",
        "f8": "double float64",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    types: dict[str, str] = field(default_factory=dict)  # property -> NumPy type
    lists: dict[str, str] = field(default_factory=dict)  # list property -> NumPy type of its length


@dataclass(frozen=True)
class Header:
    is_text: bool
    elements: list[Element]
    textures: list[str]
    size: int  # bytes
    lines: int


def read_header(path: Source) -> Header:
    with path.open("rb") as file:
        text = file.read(4096)
        if not END.search(text[:-1]):
            text += file.read(MAX_HEADER_BYTES)
    if not text.removeprefix(b"\xef\xbb\xbf").lower().startswith(b"ply"):
        raise ScanError(f"{path}: line 1: is not PLY, which starts with 'ply'")
    if not (end := END.search(text)):
        raise ScanError(f"{path}: byte {len(text):,}: the header is cut: there is no 'end_header'")
    lines = text[: end.end()].splitlines()
    order, textures, elements = "", [], list[Element]()
    for number, line in enumerate(lines[1:-1], 2):
        match line.decode(errors="replace").lower().split():
            case ["comment", "texturefile", _, *_]:
                textures.append(name_from(line.split(None, 2)[-1].strip()))
            case [] | ["comment" | "obj_info", *_]:
                pass
            case ["format", kind, _] if kind in BYTE_ORDERS and not order:
                order = BYTE_ORDERS[kind]
            case ["element", name, count] if order and re.fullmatch(r"[0-9]{1,18}", count):
                elements.append(Element(name, int(count)))
            case ["property", kind, name] if elements and kind in TYPES and name not in elements[-1].types:
                elements[-1].types[name] = order + TYPES[kind]
            case ["property", "list", length, kind, name] if (
                elements and kind in TYPES and TYPES.get(length, "f")[0] != "f" and name not in elements[-1].types
            ):
                elements[-1].types[name], elements[-1].lists[name] = order + TYPES[kind], order + TYPES[length]
            case _:
                raise ScanError(f"{path}: line {number}: {quote(line)} has no place in a PLY header")
    if sum(1 + len(element.types) for element in elements) > MAX_PROPERTIES:
        raise ScanError(f"{path}: its header passes the limit of {MAX_PROPERTIES} properties")
    for element in elements:
        check_counts(path, *((element.count, 0) if element.name == "vertex" else (0, element.count)))
    # MeshLab's <this> stands for the file's own name.
    textures = [name.replace("<this>", path.stem) for name in textures]
    return Header(order == "=", elements, textures, end.end(), len(lines))
