"""Orthographic range maps of a mesh."""

from collections.abc import Sequence

import numpy as np

from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.geometry.view import View
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.cut_spikes import cut_spikes
from fastlm_kernels.fill_holes import fill_holes
from fastlm_kernels.rasterise import rasterise
from fastlm_kernels.sample_grid import sample_grid

SPIKE_SLOPE = 1.5  # mm per mm, downhill on all four sides at once: no part of a face is so sharp
LARGEST_HOLE = 250.0  # mm^2: above a nostril or a brow's dropout, and below an open mouth
NO_OWNER = np.empty((0, 0), np.int32)


def draw(mesh: Mesh, view: View, pose: Floats | None = None, owner: Ints = NO_OWNER) -> Floats:
    """The raw range map of the mesh after `pose`, NaN where it is empty. `owner` takes each pixel's triangle."""
    return _draw_all(mesh, [view], pose, owner)[0]


def range_map(mesh: Mesh, view: View, pose: Floats | None = None) -> Floats:
    """The range map with spikes cut and small holes filled (Zhao et al., section II-A)."""
    return range_maps(mesh, [view], pose)[0]


def range_maps(mesh: Mesh, views: Sequence[View], pose: Floats | None = None) -> Floats:
    """The same (V, H, W) for views of one shape, in one pass over the mesh."""
    depths = _draw_all(mesh, views, pose, NO_OWNER)
    for depth, view in zip(depths, views, strict=True):
        cut_spikes(depth, SPIKE_SLOPE * 2 * view.pixel)
        fill_holes(depth, int(LARGEST_HOLE / view.pixel**2))
    return depths


def _draw_all(mesh: Mesh, views: Sequence[View], pose: Floats | None, owner: Ints) -> Floats:
    depths = np.full((len(views), *views[0].shape), np.nan, np.float32)
    matrices = np.array([view.matrix if pose is None else view.matrix @ pose for view in views], np.float32)
    rasterise(mesh.vertices, mesh.triangles, matrices, depths, owner[None])
    return depths


def sample(grid: Floats, view: View, points: Floats) -> tuple[Floats, Floats]:
    """(the map's value over each of points (n, 3), and each point's own depth)."""
    places = move(view.matrix, points).astype(np.float32)
    values = np.empty(len(points), np.float32)
    sample_grid(grid, places, values)
    return values, places[:, 2]
