"""A scan as the page shows it. The page may draw fewer triangles, but what the pointer meets is the scan itself."""

import io
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from fastlm.core.errors import ArgumentError, ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import UvMap
from fastlm.geometry.cloud import cloud_triangles
from fastlm.geometry.mesh import EVERYWHERE, Mesh, crop
from fastlm.geometry.transforms import move
from fastlm.model import Model
from fastlm_kernels.arrays import Bytes, Floats, Ints
from fastlm_kernels.cast_ray import cast_ray
from fastlm_kernels.merge_vertices import merge_vertices
from fastlm_kernels.shading_normals import shading_normals

MOST_DRAWN = 600_000  # triangles: some 12 MB, and smooth on a laptop's own graphics
MOST_IMAGES = 8  # of 64 MB each on the graphics card; more become vertex colours
COARSER = 1.3  # the growth of the grid's cubes, while too many triangles remain
JPEG_QUALITY = 92
UNPAINTED = 200  # the grey of what a texture leaves bare


class Surface:
    """The part of a scan that `frame` (4, 4) moves into `box`."""

    def __init__(self, scan: Scan, frame: Floats, box: Floats = EVERYWHERE) -> None:
        self.scan, self.frame = scan, frame
        self._triangles = cloud_triangles(scan.vertices) if scan.triangles is None else scan.triangles
        self.mesh, self._sources = crop(scan.vertices, self._triangles, frame, box)
        if not len(self._sources):
            raise ScanError(f"{scan.name}: it has no surface to show")

    def meet(self, origin: Floats, direction: Floats) -> Floats | None:
        """The first point of the surface on a line of sight. All three are in the scan's frame."""
        along = self.frame[:3, :3] @ direction
        axes = np.linalg.svd(along[None])[2][::-1].copy()
        axes[2] = along / np.linalg.norm(along)
        distance = cast_ray(self.mesh.vertices, self.mesh.triangles, move(self.frame, origin), axes)
        return origin + direction * (distance / np.linalg.norm(along)) if np.isfinite(distance) else None

    @cached_property
    def drawing(self) -> dict[str, Any]:
        """What the page draws. Each of `runs` is an image's number or -1, and how many triangles in turn it covers."""
        mesh, sources = _simplified(self.mesh, self._sources)
        simplified, texture = mesh is not self.mesh, self.scan.texture
        uv_map = texture.uv_map if texture else None
        values = {"vertices": mesh.vertices, "normals": shading_normals(mesh.vertices, mesh.triangles)}
        if self.scan.colors is not None or uv_map is not None:
            # A merged triangle no longer has its place in the images.
            if texture and uv_map and len(uv_map.uv) and not simplified and len(texture.images) <= MOST_IMAGES:
                if self.scan.colors is not None:
                    values["colors"] = self._colors(mesh, sources)
                return self._described(*_unwrapped(values, mesh.triangles, uv_map, sources), simplified)
            values["colors"] = self._colors(mesh, sources, painted=uv_map is not None)
        return self._described(values, mesh.triangles, [(-1, len(mesh.triangles))], simplified)

    def image(self, number: int) -> bytes:
        """One of the texture's images, as a JPEG that any graphics card can hold."""
        texture = self.scan.texture
        pixels = texture.pixels(number) if texture and 0 <= number < len(texture.images) else None
        if pixels is None:
            raise ArgumentError(f"{self.scan.name}: its texture has no usable image {number + 1}")
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=JPEG_QUALITY)
        return file.getvalue()

    def _described(
        self, values: dict[str, np.ndarray], triangles: Ints, runs: list[tuple[int, int]], simplified: bool
    ) -> dict[str, Any]:
        frames = {"frame": self.frame[:3], "inverse": np.linalg.inv(self.frame)[:3]}
        reach = float(2 * max(self.mesh.vertices.max(), -self.mesh.vertices.min()))
        return {**values, **frames, "triangles": triangles, "runs": runs, "reach": reach, "simplified": simplified}

    def _colors(self, mesh: Mesh, sources: Ints, painted: bool = False) -> Bytes:
        """(N, 3): each vertex's colour, from one corner that it has in the scan."""
        corner = np.zeros(len(mesh.vertices), np.int32)
        corner[mesh.triangles.ravel()] = np.arange(mesh.triangles.size, dtype=np.int32)
        rows, columns = sources[corner // 3], corner % 3
        if painted or self.scan.colors is None:
            colors = self.scan.color_at(rows, np.eye(3, dtype=np.float32)[columns])
            return np.nan_to_num(colors, nan=UNPAINTED).astype(np.uint8)
        return self.scan.colors[self._triangles[rows, columns]]


def mean_surface(model: Model) -> Surface:
    return Surface(Scan(model.template.vertices, model.template.triangles, name="the mean face"), np.eye(4))


def _simplified(mesh: Mesh, sources: Ints) -> tuple[Mesh, Ints]:
    if len(sources) <= MOST_DRAWN:
        return mesh, sources
    a, b, c = mesh.vertices[mesh.triangles[:: len(sources) // 1000 + 1].T]
    # A surface crosses some one and a half cubes for each side squared, and has two triangles for each.
    side = np.sqrt(np.median(np.linalg.norm(np.cross(b - a, c - a), axis=1)) * 1.5 * len(sources) / MOST_DRAWN)
    side = max(side, np.median(np.linalg.norm(b - a, axis=1)) / 2)
    while len((merged := merge_vertices(mesh.vertices, mesh.triangles, float(side)))[1]) > MOST_DRAWN:
        side *= COARSER
    return Mesh(merged[0], merged[1].copy()), sources[merged[2]]


def _unwrapped(
    values: dict[str, np.ndarray], triangles: Ints, uv_map: UvMap, sources: Ints
) -> tuple[dict[str, np.ndarray], Ints, list[tuple[int, int]]]:
    """One place in an image for each vertex, which takes copies along the seams, and the triangles in runs by image."""
    corners = uv_map.corners[sources]
    mapped = ((corners >= 0) & (corners < len(uv_map.uv))).all(axis=1)
    images = np.where(mapped, uv_map.image_of[sources], -1)
    pairs = np.ascontiguousarray(uv_map.uv, np.float32).view(np.uint64).ravel()  # each as one number
    uv = pairs.take(corners, mode="clip")
    usual = np.zeros(len(values["vertices"]), np.uint64)
    usual[triangles] = uv
    apart = usual[triangles] != uv
    rows = np.concatenate([np.arange(len(usual)), triangles[apart]])
    triangles = triangles.copy()
    triangles[apart] = np.arange(len(usual), len(rows))
    values = {name: array.take(rows, axis=0) for name, array in values.items()}
    values["uv"] = np.concatenate([usual, uv[apart]]).view(np.float32)
    runs = [(image - 1, count) for image, count in enumerate(np.bincount(images + 1).tolist()) if count]
    return values, triangles[np.argsort(images, kind="stable")] if len(runs) > 1 else triangles, runs
