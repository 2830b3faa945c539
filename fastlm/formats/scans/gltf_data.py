"""The document of a glTF or GLB file, and the arrays that it describes."""

import binascii
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.formats.files import check_file, find_beside, quote
from fastlm.formats.limits import MAX_PARTS, MAX_SCAN_BYTES, MAX_TRIANGLES
from fastlm.formats.sources import Source, size_of

GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, the file's length, then the JSON chunk's length and type
TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
DRACO = "KHR_draco_mesh_compression"
# Of the extensions that a file may require, these are read or change no geometry.
KNOWN = (DRACO, "KHR_mesh_quantization", "KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_")
MAX_VALUES = 12 * MAX_TRIANGLES  # read from all accessors together, which nodes and morph targets may repeat


class Gltf:
    """A value of the wrong form raises whatever Python or NumPy does, for the caller to catch."""

    def __init__(self, path: Source) -> None:
        self.path, self._values = path, 0
        self.document, chunk = _unpack(path)
        if not (version := str(self.document["asset"]["version"])).startswith("2."):
            raise ScanError(f"{path}: it is glTF {quote(version)}, and version 2 is read")
        for extension in self.document.get("extensionsRequired", []):
            if not extension.startswith(KNOWN):
                raise ScanError(f"{path}: it needs {quote(extension)}; export it without mesh compression")
        if max(len(self.document.get(key, ())) for key in ("nodes", "buffers", "materials")) > MAX_PARTS:
            raise ScanError(f"{path}: it passes the limit of {MAX_PARTS:,} nodes, buffers or materials")
        self._buffers = [_buffer(entry, chunk, path) for entry in self.document.get("buffers", [])]

    def entry(self, kind: str, index: int) -> Any:
        if not 0 <= index < len(self.document[kind]):
            raise ValueError(f"its {kind} have no number {index}")
        return self.document[kind][index]

    def view(self, index: int) -> memoryview:
        view = self.entry("bufferViews", index)
        start, buffer = view.get("byteOffset", 0), self._buffers[view["buffer"]]
        if not 0 <= start <= start + view["byteLength"] <= len(buffer):
            raise ValueError(f"buffer view {index} does not lie within its buffer")
        return buffer[start : start + view["byteLength"]]

    def array(self, index: int, decoded: np.ndarray | None = None) -> np.ndarray:
        """An accessor's (count, width) values, or those that Draco has `decoded` for it, as the accessor means them."""
        accessor = self.entry("accessors", index)
        count, width, kind = accessor["count"], WIDTHS[accessor["type"]], np.dtype(TYPES[accessor["componentType"]])
        self._values += count * width
        if count < 0 or self._values > MAX_VALUES:
            raise ScanError(f"{self.path}: accessor {index} claims {count:,} rows, and passes the limit of all")
        if decoded is not None:
            values = decoded.reshape(-1, width)
        elif "bufferView" in accessor:
            values = self._rows(accessor, count, width, kind)
        else:
            values = np.zeros((count, width), kind)
        if sparse := accessor.get("sparse"):
            rows = self._rows(
                sparse["indices"], sparse["count"], 1, np.dtype(TYPES[sparse["indices"]["componentType"]])
            )
            values = values.copy() if "bufferView" in accessor else values
            values[rows[:, 0]] = self._rows(sparse["values"], sparse["count"], width, kind)
        if accessor.get("normalized") and values.dtype.kind in "iu":
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def _rows(self, place: Any, count: int, width: int, kind: np.dtype) -> np.ndarray:
        data, start, size = self.view(place["bufferView"]), place.get("byteOffset", 0), width * kind.itemsize
        step = self.entry("bufferViews", place["bufferView"]).get("byteStride") or size
        if min(start, count, step - size) < 0 or (count and start + (count - 1) * step + size > len(data)):
            raise ValueError(f"{count:,} rows do not fit buffer view {place['bufferView']}")
        return np.ndarray((count, width), kind, data, start, (step, kind.itemsize))


def _unpack(path: Source) -> tuple[Any, memoryview]:
    """The JSON document, and a GLB's binary chunk."""
    data = np.empty(size_of(path), np.uint8).data  # writable, so that the triangles need no copy
    with path.open("rb") as file:
        data = data[: file.readinto(data)]
    if data[:4] != b"glTF":
        return json.loads(bytes(data)), data[:0]
    _, _, length, json_length, _ = GLB_HEADER.unpack(bytes(data[: GLB_HEADER.size]).ljust(GLB_HEADER.size, b"\xff"))
    if len(data) < length:
        raise ScanError(f"{path}: byte {len(data):,}: the file is cut: its header states {length:,} bytes")
    end = GLB_HEADER.size + json_length
    return json.loads(bytes(data[GLB_HEADER.size : end])), data[end + 8 :]


def _buffer(entry: Any, chunk: memoryview, path: Source) -> memoryview:
    uri = entry.get("uri")
    if uri is None:
        data, name = chunk, "its binary chunk"
    elif uri.startswith("data:"):
        data, name = memoryview(from_data_uri(uri)), "a buffer"
    elif found := find_beside(path.parent, unquote(uri)):
        check_file(found, MAX_SCAN_BYTES, ScanError)
        data, name = memoryview(found.read_bytes()), found.name
    else:
        raise ScanError(f"{path}: its geometry is in {quote(uri)}, which is not beside it")
    if len(data) < entry["byteLength"]:
        raise ScanError(f"{path}: {name} is cut: it has {len(data):,} of {entry['byteLength']:,} bytes")
    return data


def from_data_uri(uri: str) -> bytes:
    return binascii.a2b_base64(uri.partition(",")[2])
