"""glTF and GLB, through trimesh, which is handed only the geometry of a file that has been checked."""

import binascii
import io
import json
import struct
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from trimesh.exchange.gltf import load_gltf

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import unusable
from fastlm.formats.files import check_file, find_beside, quote
from fastlm.formats.limits import MAX_PARTS, MAX_SCAN_BYTES, check_counts
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm.formats.sources import Source, size_of

GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, the file's length, then the JSON chunk's length and type
POINTS, TRIANGLES, STRIP, FAN = 0, 4, 5, 6
ATTRIBUTES = ("POSITION", "COLOR_0", "TEXCOORD_0")
# The other extensions that a file may require pack or quantise its geometry.
HARMLESS = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_")
# What trimesh, and the walk through the document, raise when a value has the wrong form.
FAULTS = (LookupError, TypeError, ValueError, AttributeError, AssertionError, ArithmeticError, RecursionError)


def read_gltf(path: Source) -> Scan:
    try:
        return _read(path)
    except json.JSONDecodeError as error:
        raise ScanError(f"{path}: line {error.lineno}: is cut, or is not valid JSON: {error.msg}") from None
    except FAULTS as error:
        raise ScanError(f"{path}: is not valid glTF: {type(error).__name__}: {error}") from None


def _read(path: Source) -> Scan:
    document, chunk = _unpack(path)
    if not str(document["asset"]["version"]).startswith("2."):
        raise ScanError(f"{path}: it is glTF {quote(str(document['asset']['version']))}, and version 2 is read")
    for extension in document.get("extensionsRequired", []):
        if not extension.startswith(HARMLESS):
            raise ScanError(f"{path}: it needs {quote(extension)}; export it again without mesh compression")
    if max(len(document.get(key, ())) for key in ("nodes", "buffers", "materials")) > MAX_PARTS:
        raise ScanError(f"{path}: it passes the limit of {MAX_PARTS:,} nodes, buffers or materials")
    buffers = [_buffer(entry, chunk, path) for entry in document.get("buffers", [])]
    numbered: Any = {str(number): buffer for number, buffer in enumerate(buffers)}
    loaded = load_gltf(io.BytesIO(json.dumps(_geometry(document, path)).encode()), resolver=numbered)
    images, parts = Images(), []
    image_of = cache(lambda material: _image(document, int(material), buffers, images, path))
    poses = {loaded["base_frame"]: np.eye(4)}
    for edge in loaded["graph"]:  # parents come first
        pose = poses[edge["frame_to"]] = poses[edge["frame_from"]] @ edge["matrix"]
        if "geometry" not in edge:
            continue
        mesh = loaded["geometry"][edge["geometry"]]
        uv, image, colors = None, -1, mesh.get("vertex_colors")
        if (visual := mesh.get("visual")) is not None:
            uv, colors = visual.uv, visual.vertex_attributes.data.get("color")
            image = image_of(visual.material.name)
        parts.append(Part(mesh["vertices"], mesh.get("faces"), colors, uv, image=image, pose=pose))
    return join_parts(parts, str(path), images)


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
        data, name = memoryview(_decode(uri)), "a buffer"
    elif found := find_beside(path.parent, unquote(uri)):
        check_file(found, MAX_SCAN_BYTES, ScanError)
        data, name = memoryview(found.read_bytes()), found.name
    else:
        raise ScanError(f"{path}: its geometry is in {quote(uri)}, which is not beside it")
    if len(data) < entry["byteLength"]:
        raise ScanError(f"{path}: {name} is cut: it has {len(data):,} of {entry['byteLength']:,} bytes")
    return data


def _decode(uri: str) -> bytes:
    return binascii.a2b_base64(uri.partition(",")[2])


def _geometry(document: Any, path: Source) -> dict[str, Any]:
    """The document without images, normals, animations or names. Its counts lie within the limits."""
    accessors, meshes, vertices, corners = [], [], 0, 0

    def keep(index: int) -> int:
        accessor = document["accessors"][index]
        if "sparse" in accessor or "bufferView" not in accessor or accessor["count"] < 0:
            raise ScanError(f"{path}: accessor {index} is sparse or has no data; export the file again without that")
        accessors.append(accessor)
        return len(accessors) - 1

    for mesh in document.get("meshes", []):
        primitives = []
        for primitive in mesh["primitives"]:
            mode, given = primitive.get("mode", TRIANGLES), primitive["attributes"]
            if mode == FAN:
                raise ScanError(f"{path}: it holds triangle fans, which are not read; export it with plain triangles")
            if mode not in (POINTS, TRIANGLES, STRIP) or "POSITION" not in given:
                continue
            kept = {"mode": mode, "attributes": {name: keep(given[name]) for name in ATTRIBUTES if name in given}}
            vertices += max(accessors[index]["count"] for index in kept["attributes"].values())
            if "indices" in primitive:
                kept["indices"] = keep(primitive["indices"])
                corners += accessors[-1]["count"]
            primitives.append(kept | {key: primitive[key] for key in ("material",) if key in primitive})
        meshes.append({"primitives": primitives})
    check_counts(path, vertices, corners // 3)
    fields = ("children", "mesh", "matrix", "translation", "rotation", "scale")
    nodes = [{key: node[key] for key in fields if key in node} for node in document.get("nodes", [])]
    placed = sum(len(meshes[node["mesh"]]["primitives"]) for node in nodes if "mesh" in node)
    if max(placed, sum(len(mesh["primitives"]) for mesh in meshes)) > MAX_PARTS:
        raise ScanError(f"{path}: it passes the limit of {MAX_PARTS:,} parts")
    children = [child for node in nodes for child in node.get("children", [])]
    if len(set(children)) < len(children):
        raise ScanError(f"{path}: is not valid glTF: a node has two parents")
    scenes = document.get("scenes") or [{"nodes": sorted(set(range(len(nodes))) - set(children))}]
    return {
        "buffers": [{"uri": str(number)} for number in range(len(document.get("buffers", [])))],
        "bufferViews": document.get("bufferViews", []),
        "accessors": accessors,
        "materials": [{"name": str(number)} for number in range(len(document.get("materials", [])))],
        "meshes": meshes,
        "nodes": nodes,
        "scenes": [{"nodes": scenes[document.get("scene", 0)].get("nodes", [])}],
    }


def _image(document: Any, material: int, buffers: list[memoryview], images: Images, path: Source) -> int:
    """The index in `images` of a material's colour, or -1."""
    entry = document["materials"][material]
    # Scanning apps often make a face emit its colour, so that viewers do not light it.
    use = entry.get("pbrMetallicRoughness", {}).get("baseColorTexture") or entry.get("emissiveTexture")
    if use is None:
        return -1
    name = f"of material {material}"
    if use.get("texCoord", 0) != 0 or "KHR_texture_transform" in use.get("extensions", {}):
        images.note(unusable(name, "its coordinates are transformed, or are a second set"))
        return -1
    texture = document["textures"][use["index"]]
    source = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
    if source is None:
        images.note(unusable(name, "it is compressed for a graphics card"))
        return -1
    image, name = document["images"][source], f"number {source + 1}"
    if "bufferView" in image:
        view = document["bufferViews"][image["bufferView"]]
        start = view.get("byteOffset", 0)
        return images.add(bytes(buffers[view["buffer"]][start : start + view["byteLength"]]), name)
    if image["uri"].startswith("data:"):
        return images.add(_decode(image["uri"]), name)
    return images.find(path.parent, [unquote(image["uri"])])
