"""Several parts of a file as one scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import Texture, UvMap
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.images import Images
from fastlm_kernels.arrays import Floats

GREY = 128  # for a part without colours, beside parts that have them


@dataclass(frozen=True, eq=False)
class Part:
    """One mesh or point cloud of a file. Its arrays are checked when the parts are joined."""

    vertices: Any
    triangles: Any = None
    colors: Any = None
    uv: Any = None  # (U, 2), from the image's lower left corner
    uv_triangles: Any = None  # (T, 3): rows of uv; None if there is a row for each vertex
    image: Any = -1  # an index among the scan's images, or one for each triangle
    pose: Floats | None = None  # (4, 4): to the file's frame


def join_parts(parts: Sequence[Part], name: str, images: Images | None = None) -> Scan:
    """One scan. Loose points beside a mesh become vertices that no triangle uses."""
    images = images or Images()
    faces = sum(len(part.triangles) for part in parts if part.triangles is not None)
    check_counts(name, sum(len(part.vertices) for part in parts), faces)
    if not parts:
        raise ScanError(f"{name}: it holds no mesh and no points")
    scans = [_placed(part, name) for part in parts]
    # The texture is looked at later, if at all, and should not keep the parts' other arrays alive.
    mapped = [
        replace(part, vertices=None, colors=None, triangles=scan.triangles)
        for part, scan in zip(parts, scans, strict=True)
        if scan.triangles is not None
    ]
    texture = None
    if images.found and any(part.uv is not None for part in mapped):
        texture = Texture(images.found, partial(_uv_map, mapped))
    whole = scans[0] if len(scans) == 1 else _joined(scans)
    return whole.with_texture(texture, tuple(images.notes))


def _placed(part: Part, name: str) -> Scan:
    scan = Scan(part.vertices, part.triangles, part.colors, name=name)
    if part.pose is None or np.array_equal(part.pose, np.eye(4)):
        return scan
    with np.errstate(all="ignore"):
        return Scan(scan.vertices @ part.pose[:3, :3].T + part.pose[:3, 3], scan.triangles, scan.colors, name=name)


def _joined(scans: list[Scan]) -> Scan:
    starts = np.cumsum([0] + [len(scan.vertices) for scan in scans]).tolist()
    triangles = [s.triangles + start for s, start in zip(scans, starts, strict=False) if s.triangles is not None]
    colors = None
    if any(scan.colors is not None for scan in scans):
        colors = np.vstack([np.full(s.vertices.shape, GREY, np.uint8) if s.colors is None else s.colors for s in scans])
    vertices = np.vstack([scan.vertices for scan in scans])
    return Scan(vertices, np.vstack(triangles) if triangles else None, colors, name=scans[0].name)


def _uv_map(parts: list[Part]) -> UvMap:
    uvs, corners, image_of, start = [], [], [], 0
    for part in parts:
        uv = np.empty((0, 2)) if part.uv is None else np.asarray(part.uv)
        if uv.ndim != 2 or uv.shape[1] != 2:
            raise ScanError("its coordinates do not come in pairs")
        rows = part.triangles if part.uv_triangles is None else part.uv_triangles
        with np.errstate(all="ignore"):
            uvs.append(uv.astype(np.float32))
        corners.append(np.where((rows >= 0) & (rows < len(uv)), rows + start, -1).astype(np.int32))
        image_of.append(np.broadcast_to(np.asarray(part.image, np.int32), len(rows)))
        start += len(uv)
    return UvMap(np.vstack(uvs), np.vstack(corners), np.concatenate(image_of))
