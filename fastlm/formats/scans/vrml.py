"""The meshes and point sets of a VRML 2 scene, as 3dMD cameras and BU-3DFE write them.

VTK's importer is of no use here: it opens a window, and leaves out textures and the centre of a transform.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import unusable
from fastlm.formats.files import read_unpacked
from fastlm.formats.limits import MAX_PARTS, check_counts
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm.formats.scans.polygons import triangulate
from fastlm.formats.scans.vrml_syntax import MAX_DEPTH, MAX_NODES, Node, Parser
from fastlm.formats.sources import Source
from fastlm_kernels.arrays import Floats, Ints

HEADER = re.compile(rb"(?i)\s*#\s*VRML\s+V(\d)")
NOTHING = np.empty(0)


def read_vrml(path: Source) -> Scan:
    text = read_unpacked(path).removeprefix(b"\xef\xbb\xbf")
    if not (header := HEADER.match(text)) or header[1] != b"2":
        raise ScanError(f"{path}: line 1: is not VRML 2 (VRML97), which starts with '#VRML V2.0'")
    parser, images = Parser(text, str(path)), Images()
    shapes = list(_shapes(parser))
    # USE can repeat a mesh, so count before building. A triangle takes at most four indices.
    geometries = [shape.child("geometry") for shape, _ in shapes]
    points = sum(len(node.child("coord").numbers.get("point", NOTHING)) for node in geometries)
    check_counts(path, points // 3, sum(len(node.numbers.get("coordIndex", NOTHING)) for node in geometries) // 4)
    parts = [_part(shape, pose, parser, images, path.parent) for shape, pose in shapes]
    return join_parts(parts, str(path), images)


def _shapes(parser: Parser) -> Iterator[tuple[Node, Floats]]:
    """Each shape that is shown, with its pose."""
    waiting, visits, count = [(parser.scene(), np.eye(4), 0)], 0, 0
    while waiting:
        node, pose, depth = waiting.pop()
        if node.kind == "Shape" and node.child("geometry").kind in ("IndexedFaceSet", "PointSet"):
            count += 1
            yield node, pose
        elif node.kind == "Inline":
            raise parser.fault("a part of the scene is in another file (Inline); export it as one file", node.offset)
        elif node.kind == "Transform":
            pose = pose @ _transform(node, parser)
        children = node.nodes("children") + node.nodes("level")[:1]  # the finest level of detail
        if node.kind == "Switch":
            (chosen,) = _vector(node, "whichChoice", (-1,), parser)
            children = [choice for number, choice in enumerate(node.nodes("choice")) if number == chosen]
        visits += len(children) + len(node.others.get("choice", ()))
        if visits > MAX_NODES or count > MAX_PARTS or depth > MAX_DEPTH:
            raise parser.fault(f"the scene passes the limit of {MAX_PARTS:,} parts or {MAX_NODES:,} nodes", node.offset)
        waiting += [(child, pose, depth + 1) for child in reversed(children)]


def _vector(node: Node, name: str, default: tuple[int, ...], parser: Parser) -> Floats:
    vector = node.numbers.get(name, np.array(default, float))
    if len(vector) != len(default):
        raise parser.fault(f"the {name} of a {node.kind} needs {len(default)} numbers, not {len(vector)}", node.offset)
    return vector


def _transform(node: Node, parser: Parser) -> Floats:
    """Scale along `scaleOrientation`, and rotate, both about `center`; then translate."""
    turn, axes = (_rotation(_vector(node, name, (0, 0, 1, 0), parser)) for name in ("rotation", "scaleOrientation"))
    center, translation = (_vector(node, name, (0, 0, 0), parser) for name in ("center", "translation"))
    pose = np.eye(4)
    pose[:3, :3] = turn @ (axes * _vector(node, "scale", (1, 1, 1), parser)) @ axes.T
    pose[:3, 3] = translation + center - pose[:3, :3] @ center
    return pose


def _rotation(axis_and_angle: Floats) -> Floats:
    x, y, z = axis_and_angle[:3] / (np.linalg.norm(axis_and_angle[:3]) or 1)
    cross, angle = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), axis_and_angle[3]
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def _part(shape: Node, pose: Floats, parser: Parser, images: Images, folder: Path | None) -> Part:
    geometry, appearance = shape.child("geometry"), shape.child("appearance")
    vertices = _rows(geometry.child("coord"), "point", 3, parser)
    palette = _rows(geometry.child("color"), "color", 3, parser)
    if geometry.kind == "PointSet":
        return Part(vertices, None, palette[: len(vertices)] if len(palette) >= len(vertices) else None, pose=pose)
    indices = _indices(geometry, "coordIndex")
    if len(indices) and not -1 <= indices.min() <= indices.max() < len(vertices):
        raise parser.fault(f"a face uses a vertex that is not among its {len(vertices):,} points", geometry.offset)
    ends = np.append(np.flatnonzero(indices < 0), len(indices))  # the last -1 is optional
    starts = np.append(0, ends[:-1] + 1)
    starts, ends = starts[ends > starts], ends[ends > starts]
    corners = triangulate(vertices, indices, starts, ends - starts)
    if geometry.is_false("ccw"):
        corners = corners[:, ::-1]
    colors = _colors(geometry, palette, indices, len(vertices)) if len(palette) else None
    uv, image = _rows(geometry.child("texCoord"), "point", 2, parser), -1
    uv_indices = _indices(geometry, "texCoordIndex")
    urls = [url for url in appearance.child("texture").others.get("url", ()) if isinstance(url, str)][:16]
    if urls and len(uv):
        moved = appearance.child("textureTransform").numbers.items()
        if any((values != (name == "scale")).any() for name, values in moved):
            images.note(unusable(urls[0], "its coordinates are transformed"))
        else:
            image = images.find(folder, urls)
    uv_triangles = uv_indices.take(corners, mode="clip") if len(uv_indices) and image >= 0 else None
    return Part(vertices, indices[corners], colors, uv if image >= 0 else None, uv_triangles, image, pose)


def _rows(node: Node, name: str, width: int, parser: Parser) -> Floats:
    values = node.numbers.get(name, NOTHING)
    if len(values) % width:
        raise parser.fault(f"the {len(values):,} numbers of a {node.kind} do not come in rows of {width}", node.offset)
    return values.reshape(-1, width)


def _indices(node: Node, name: str) -> Ints:
    """-2 for what is no index."""
    values = node.numbers.get(name, NOTHING)
    indices = values.astype(np.int32)
    return np.where(indices == values, indices, -2)


def _colors(geometry: Node, palette: Floats, indices: Ints, count: int) -> Floats:
    """A colour for each vertex, from those of the corners or of the faces."""
    chosen = _indices(geometry, "colorIndex")
    if geometry.is_false("colorPerVertex"):
        faces = np.cumsum(indices < 0)
        rows = chosen.take(faces, mode="clip") if len(chosen) else faces
    else:
        rows = chosen.take(np.arange(len(indices)), mode="clip") if len(chosen) else indices
    colors = palette.take(np.arange(count), axis=0, mode="clip")
    colors[indices[indices >= 0]] = palette.take(rows[indices >= 0], axis=0, mode="clip")
    return colors
