"""The default scene of a glTF or GLB file as a viewer shows it before any animation: placed, morphed and skinned."""

import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from typing import Any
from urllib.parse import unquote

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import unusable
from fastlm.formats.limits import MAX_PARTS, check_counts
from fastlm.formats.scans import draco
from fastlm.formats.scans.gltf_data import DRACO, Gltf, from_data_uri
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm.formats.sources import Source
from fastlm_kernels.arrays import Floats, Ints

POINTS, TRIANGLES, STRIP, FAN = 0, 4, 5, 6
# What the walk through the document raises when a value has the wrong form.
FAULTS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
Attribute = Callable[[str], np.ndarray]


def read_gltf(path: Source) -> Scan:
    try:
        return _read(Gltf(path))
    except json.JSONDecodeError as error:
        raise ScanError(f"{path}: line {error.lineno}: is cut, or is not valid JSON: {error.msg}") from None
    except FAULTS as error:
        raise ScanError(f"{path}: is not valid glTF: {type(error).__name__}: {error}") from None


def _read(gltf: Gltf) -> Scan:
    nodes = gltf.document.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", [])}
    roots = [number for number in range(len(nodes)) if number not in children]
    scene = gltf.entry("scenes", gltf.document.get("scene", 0)) if gltf.document.get("scenes") else {"nodes": roots}
    shown = dict(_posed(gltf, scene.get("nodes", [])))
    placed = _primitives(gltf, list(shown))
    poses = dict(_posed(gltf, roots)) if "skins" in gltf.document else shown  # a joint may lie outside the scene
    images, parts = Images(), []
    image_of = cache(partial(_image, gltf, images))
    for number, primitive in placed:
        node = nodes[number]
        attribute, indices = _arrays(gltf, primitive)
        vertices, pose = _morphed(gltf, attribute("POSITION"), primitive, node), shown[number]
        if "skin" in node:  # the joints place it, and its own node does not
            vertices, pose = _skinned(gltf, vertices, primitive, attribute, node["skin"], poses), np.eye(4)
        given, uv = primitive["attributes"], None
        triangles = _triangles(primitive.get("mode", TRIANGLES), indices, len(vertices))
        image = image_of(primitive["material"]) if "material" in primitive and triangles is not None else -1
        if image >= 0 and "TEXCOORD_0" in given:
            uv = attribute("TEXCOORD_0").astype(np.float32)
            uv[:, 1:2] = 1 - uv[:, 1:2]  # glTF's v runs down
        colors = attribute("COLOR_0") if "COLOR_0" in given else None
        parts.append(Part(vertices, triangles, colors, uv, image=image, pose=pose))
    return join_parts(parts, str(gltf.path), images)


def _posed(gltf: Gltf, roots: list[int]) -> Iterator[tuple[int, Floats]]:
    """Each node in and below these, with its pose in the scene."""
    waiting, seen = [(root, np.eye(4)) for root in reversed(roots)], set()
    while waiting:
        number, above = waiting.pop()
        if number in seen:
            raise ScanError(f"{gltf.path}: is not valid glTF: a node has two parents")
        seen.add(number)
        node = gltf.entry("nodes", number)
        yield number, (pose := above @ _transform(node))
        waiting += [(child, pose) for child in reversed(node.get("children", []))]


def _transform(node: Any) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    quaternion = np.array(node.get("rotation", (0, 0, 0, 1)), float).reshape(4)
    x, y, z, w = quaternion / (np.linalg.norm(quaternion) or 1)
    cross, pose = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.eye(4)
    pose[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * np.array(node.get("scale", (1, 1, 1)), float)
    pose[:3, 3] = node.get("translation", (0, 0, 0))
    return pose


def _primitives(gltf: Gltf, numbers: list[int]) -> list[tuple[int, Any]]:
    """The surfaces and points of these nodes. Nodes can repeat a mesh, so all are counted before any is read."""
    placed, visits, vertices, corners = [], 0, 0, 0
    for number in numbers:
        node = gltf.entry("nodes", number)
        for primitive in gltf.entry("meshes", node["mesh"])["primitives"] if "mesh" in node else ():
            if (visits := visits + 1) > MAX_PARTS:
                raise ScanError(f"{gltf.path}: it passes the limit of {MAX_PARTS:,} parts")
            if (
                primitive.get("mode", TRIANGLES) in (POINTS, TRIANGLES, STRIP, FAN)
                and "POSITION" in primitive["attributes"]
            ):
                placed.append((number, primitive))
                vertices += gltf.entry("accessors", primitive["attributes"]["POSITION"])["count"]
                corners += gltf.entry("accessors", primitive["indices"])["count"] if "indices" in primitive else 0
    check_counts(gltf.path, vertices, corners // 3)
    return placed


def _arrays(gltf: Gltf, primitive: Any) -> tuple[Attribute, Ints | None]:
    """A primitive's attributes by name, and its indices."""
    given, packed = primitive["attributes"], primitive.get("extensions", {}).get(DRACO)
    if gltf.entry("accessors", given["POSITION"]).keys() & {"bufferView", "sparse"}:  # perhaps beside a packed copy
        indices = gltf.array(primitive["indices"]).ravel() if "indices" in primitive else None
        return lambda name: gltf.array(given[name]), indices
    if not packed:
        raise ScanError(f"{gltf.path}: accessor {given['POSITION']} has no data")
    triangles, decoded = draco.decode(bytes(gltf.view(packed["bufferView"])), gltf.path)
    by_name = {name: decoded[number] for name, number in packed["attributes"].items()}
    if primitive.get("mode") == STRIP:
        primitive["mode"] = TRIANGLES  # the decoder gives no strips
    return lambda name: gltf.array(given[name], by_name.get(name)), None if triangles is None else triangles.ravel()


def _triangles(mode: int, indices: Ints | None, vertices: int) -> Ints | None:
    if mode == POINTS:
        return None
    rows = np.arange(vertices, dtype=np.int32) if indices is None else indices
    if mode == TRIANGLES:
        return rows.reshape(-1, 3)
    triangles = np.column_stack([rows[:-2], rows[1:-1], rows[2:]])
    if mode == FAN:
        triangles[:, 0] = rows[:1]
    else:
        triangles[1::2] = triangles[1::2, ::-1]  # every other triangle of a strip runs backwards
    return triangles


def _morphed(gltf: Gltf, vertices: Floats, primitive: Any, node: Any) -> Floats:
    weights = node.get("weights", gltf.entry("meshes", node["mesh"]).get("weights", []))
    for weight, target in zip(weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            vertices = vertices + float(weight) * gltf.array(target["POSITION"]).reshape(vertices.shape).astype(float)
    return vertices


def _skinned(
    gltf: Gltf, vertices: Floats, primitive: Any, attribute: Attribute, number: int, poses: dict[int, Floats]
) -> Floats:
    """Linear blend skinning."""
    skin = gltf.entry("skins", number)
    matrices = np.array([poses[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        matrices = matrices @ gltf.array(skin["inverseBindMatrices"])[: len(matrices)].reshape(-1, 4, 4).swapaxes(1, 2)
    points, moved, total = np.column_stack([vertices, np.ones(len(vertices))]), np.zeros((len(vertices), 3)), 0.0
    for group in count():
        if group and f"JOINTS_{group}" not in primitive["attributes"]:
            break
        for joints, weights in zip(attribute(f"JOINTS_{group}").T, attribute(f"WEIGHTS_{group}").T, strict=True):
            moved += weights[:, None] * np.einsum("nij,nj->ni", matrices[joints, :3], points)
            total = total + weights[:, None]
    return moved / total  # rounded weights do not quite sum to 1


def _image(gltf: Gltf, images: Images, material: int) -> int:
    """The index in `images` of a material's colour, or -1."""
    entry = gltf.entry("materials", material)
    # Scanning apps often make a face emit its colour, so that viewers do not light it.
    use = entry.get("pbrMetallicRoughness", {}).get("baseColorTexture") or entry.get("emissiveTexture")
    if use is None:
        return -1
    name = f"of material {material}"
    if use.get("texCoord", 0) != 0 or "KHR_texture_transform" in use.get("extensions", {}):
        images.note(unusable(name, "its coordinates are transformed, or are a second set"))
        return -1
    texture = gltf.entry("textures", use["index"])
    source = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
    if source is None:
        images.note(unusable(name, "it is compressed for a graphics card"))
        return -1
    image, name = gltf.entry("images", source), f"number {source + 1}"
    if "bufferView" in image:
        return images.add(bytes(gltf.view(image["bufferView"])), name)
    if image["uri"].startswith("data:"):
        return images.add(from_data_uri(image["uri"]), name)
    return images.find(gltf.path.parent, [unquote(image["uri"])])
