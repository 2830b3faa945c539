"""Orthographic range maps of a mesh."""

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
    depth = np.full(view.shape, np.nan, np.float32)
    matrix = view.matrix if pose is None else view.matrix @ pose
    rasterise(mesh.vertices, mesh.triangles, matrix[:3].astype(np.float32), depth, owner)
    return depth


def range_map(mesh: Mesh, view: View, pose: Floats | None = None) -> Floats:
    """The range map with spikes cut and small holes filled (Zhao et al., section II-A)."""
    depth = np.empty(view.shape, np.float32)
    cut_spikes(draw(mesh, view, pose), SPIKE_SLOPE * 2 * view.pixel, depth)
    fill_holes(depth, int(LARGEST_HOLE / view.pixel**2))
    return depth


def sample(grid: Floats, view: View, points: Floats) -> tuple[Floats, Floats]:
    """(the map's value over each of points (n, 3), and each point's own depth)."""
    places = move(view.matrix, points).astype(np.float32)
    values = np.empty(len(points), np.float32)
    sample_grid(grid, places, values)
    return values, places[:, 2]
