"""A face from the front, as range and intensity maps, and the local grids on them (section II-A)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm.core.scan import Scan
from fastlm.detection.pose.face import Face
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw, range_map, sample
from fastlm.geometry.transforms import move
from fastlm.geometry.view import View
from fastlm.model import Template
from fastlm.model.layouts import SfamLayout
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.local_grids import local_grids
from fastlm_kernels.normals import vertex_normals

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
SKIN_SPACING, LEAST_FACING = 7.0, 0.45  # mm, and the cosine with the line of sight
WHITE = 255.0
SMOOTHING = 0.17  # each neighbour's weight: a camera's texture is finer than the map, and would alias


@dataclass(frozen=True, eq=False)
class Maps:
    view: View
    depth: Floats  # NaN where there is no surface
    intensity: Floats | None = None  # finite everywhere

    def depth_at(self, points: Floats) -> Floats:
        """The range map's z over points (n, 3)."""
        return sample(self.depth, self.view, points)[0]

    def range_grids(self, points: Floats, size: int, relief: float) -> Floats:
        """Grids (L, size, size) of mm in front of each of the points (L, 3). No surface counts as `relief` behind."""
        return self._grids(self.depth, points, size, relief)

    def intensity_grids(self, points: Floats, size: int) -> Floats:
        assert self.intensity is not None
        return self._grids(self.intensity, points * [1, 1, 0], size, WHITE)

    def _grids(self, image: Floats, points: Floats, size: int, limit: float) -> Floats:
        grids = np.empty((len(points), size, size), np.float32)
        local_grids(image, move(self.view.matrix, points).astype(np.float32), float(limit), grids)
        return grids


def front_maps(face: Face, view: View, scan: Scan | None = None) -> Maps:
    """The face's maps, with intensity if the scan is given and has colour."""
    return Maps(view, range_map(face.mesh, view), None if scan is None else _intensity(face, view, scan))


def _intensity(face: Face, view: View, scan: Scan) -> Floats | None:
    if scan.colors is None and scan.texture is None:
        return None
    owner = np.full(view.shape, -1, np.int32)
    depth = draw(face.mesh, view, owner=owner)
    rows, columns = np.nonzero(owner >= 0)
    points = move(np.linalg.inv(view.matrix), np.column_stack([columns, rows, depth[rows, columns]]))
    if scan.triangles is not None:
        triangles = owner[rows, columns]
        corners = face.mesh.vertices[:, :2][face.mesh.triangles[triangles]] - points[:, None, :2].astype(np.float32)
        after, before = np.roll(corners, -1, axis=1), np.roll(corners, 1, axis=1)
        areas = np.abs(after[..., 0] * before[..., 1] - after[..., 1] * before[..., 0]) + np.float32(1e-12)
        colors = scan.color_at(face.sources[triangles], areas / areas.sum(axis=1, keepdims=True))
    elif scan.colors is not None and len(points):
        finite = np.isfinite(scan.vertices).all(axis=1)
        colors = scan.colors[finite][KDTree(move(face.pose, scan.vertices[finite])).query(points)[1]]
    else:
        return None
    values = colors @ LUMA
    known = np.isfinite(values)
    if not known.any():
        return None
    intensity = np.full(view.shape, np.median(values[known]), np.float32)
    intensity[rows[known], columns[known]] = values[known]
    for lines in (intensity, intensity.T):
        lines[1:-1] += SMOOTHING * np.diff(lines, 2, axis=0)
    return intensity


@lru_cache(maxsize=8)
def skin_rows(template: Template, view: View = SfamLayout.view, spacing: float = SKIN_SPACING) -> Ints:
    """Vertices that show from the front, one in each square of `spacing` mm."""
    vertices = template.vertices
    on_top = sample(draw(Mesh(vertices, template.triangles), view), view, vertices)[0] - vertices[:, 2] < 1
    rows = np.flatnonzero(on_top & (vertex_normals(vertices, template.triangles)[:, 2] > LEAST_FACING))
    return rows[np.unique(np.rint(vertices[rows, :2] / spacing), axis=0, return_index=True)[1]]
