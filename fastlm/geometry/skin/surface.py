"""From voxels to the skin's mesh."""

import numpy as np

from fastlm.geometry.mesh import crop
from fastlm.geometry.skin.levels import find_levels
from fastlm.geometry.skin.masks import squared_distance, units_in
from fastlm.geometry.skin.padding import find_padding
from fastlm.geometry.skin.pieces import skin_triangles
from fastlm.geometry.skin.solid import ONE, signed_depth, solid_head
from fastlm.geometry.transforms import compose, move
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.block_means import block_means
from fastlm_kernels.skin_field import above_levels, skin_field
from fastlm_kernels.surface_nets import surface_nets

FINE = 0.95  # mm: smaller voxels are averaged to about this size, since the model sees no finer detail
MOST_FINE = 2**26  # voxels after that, which bounds the memory; a whole body is averaged further
CELL = 2.0  # mm: the resolution at which the head is told from all else
BLUR = 0.6  # mm: the standard deviation of the smoothing against noise
ROUGH, EDGE = 0.35, 0.5  # of the way from air to the tissue nearby: a cell that holds some of it, and the skin itself
MOST_LABELS = 40  # distinct whole values in a mask or a segmentation; an image has more
KERNEL_TYPES = (np.uint8, np.int16, np.uint16, np.float32, np.float64)  # others are converted, and not compiled for


def extract_skin(voxels: np.ndarray, affine: Floats) -> tuple[Floats, Ints] | None:
    """The vertices and outward triangles of the skin, or None if there is no head.

    `voxels` (X, Y, Z) are real numbers, higher in tissue than in air. `affine` (4, 4) takes their indices to mm.
    """
    voxels, affine, is_mask = _prepared(voxels, affine)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    per_cell = units_in(CELL, spacing)
    cells = block_means(voxels, per_cell)
    if not np.isfinite(cells).all():
        lowest = np.min(voxels, where=np.isfinite(voxels), initial=np.inf)
        voxels = np.where(np.abs(voxels) < 1e30, voxels, np.clip(lowest, -1e30, 1e30)).astype(np.float32)
        cells = block_means(voxels, per_cell)
    if (padding := find_padding(cells, spacing * per_cell)) is not None:
        padding = squared_distance(padding, ONE, 1) <= 3  # with the cells that are partly padding
        cells[padding] = np.nan
    if (levels := find_levels(cells, spacing * per_cell)) is None:
        return None
    tissue = above_levels(cells, levels.at(ROUGH), levels.block)
    if (head := solid_head(tissue, spacing * per_cell, levels.is_ct)) is None:
        return None
    depth, first = _depth_within(*head, cells.shape, padding)
    weights, grids = _smoothing(spacing, is_mask), np.array([per_cell, levels.block, first])
    points, triangles = surface_nets(*skin_field(voxels, weights, cells, depth, levels.at(EDGE), grids, levels.air))
    points = points + (first * per_cell).astype(np.float32)
    if len(triangles) == 0:
        return None
    triangles = skin_triangles(
        points * spacing.astype(np.float32), triangles, (np.array(voxels.shape) - 1) * spacing, spacing
    )
    if np.linalg.det(affine[:3, :3]) < 0:
        triangles = triangles[:, ::-1]
    mesh = crop(points, triangles, np.eye(4))[0]
    return (move(affine, mesh.vertices.astype(np.float64)), mesh.triangles) if len(mesh.triangles) else None


def _prepared(voxels: np.ndarray, affine: Floats) -> tuple[np.ndarray, Floats, bool]:
    """The voxels as the kernels take them, their affine, and whether they were a mask."""
    order = np.argsort(-np.abs(voxels.strides), kind="stable")  # as they lie in memory, so that nothing is copied
    voxels, affine = voxels.transpose(order), affine[:, [*order, 3]]
    values = np.unique(voxels[:: len(voxels) // 24 + 1, :: voxels.shape[1] // 24 + 1, :: voxels.shape[2] // 24 + 1])
    is_mask = (
        len(values) <= MOST_LABELS and values[0] == 0 and (len(values) == 2 or np.array_equal(values, values.round()))
    )
    if is_mask and np.mean(voxels[::8, ::8, ::8] == 0) > 0.2:
        voxels = (voxels > 0).view(np.uint8)
    native = voxels.dtype.newbyteorder("=")
    voxels = np.require(voxels, native if native in KERNEL_TYPES else np.float32, ["C", "A", "E"])
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    size = FINE
    while np.prod(voxels.shape / (factors := units_in(size, spacing))) > MOST_FINE:
        size *= 1.1
    if factors.max() > 1:
        voxels, affine = block_means(voxels, factors), affine @ compose(np.diag(factors), (factors - 1) / 2)
    return voxels, affine, is_mask


def _smoothing(spacing: Floats, is_mask: bool) -> Floats:
    """(3, 3): the weights of a voxel and its two neighbours, along each axis. A mask's steps need the most."""
    side = np.minimum(0.5 * (BLUR / spacing) ** 2 + is_mask, 0.25)
    return np.column_stack([side, 1 - 2 * side, side]).astype(np.float32)


def _depth_within(solid: Bools, first: Ints, shape: tuple[int, ...], padding: Bools | None) -> tuple[Floats, Ints]:
    """The signed depth where it lies within the volume, and its first cell."""
    low, high = np.maximum(first, 0), np.minimum(first + solid.shape, shape)
    depth = np.ascontiguousarray(signed_depth(solid)[tuple(map(slice, low - first, high - first))])
    if padding is not None:
        depth[padding[tuple(map(slice, low, high))]] = np.nan
    return depth, low
