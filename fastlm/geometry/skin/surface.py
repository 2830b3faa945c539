"""From voxels to the skin's mesh."""

import numpy as np

from fastlm.geometry.mesh import crop
from fastlm.geometry.skin.levels import Levels, find_levels
from fastlm.geometry.skin.masks import touching, units_in
from fastlm.geometry.skin.padding import find_padding
from fastlm.geometry.skin.pieces import skin_triangles
from fastlm.geometry.skin.solid import sides_of, solid_head
from fastlm.geometry.transforms import compose, move
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.block_means import block_means
from fastlm_kernels.skin_field import above_levels, levels_at, skin_field
from fastlm_kernels.snap_to_level import snap_to_level
from fastlm_kernels.surface_nets import surface_nets

FINE = 0.95  # mm: smaller voxels are averaged to about this size, since the model sees no finer detail
MOST_FINE = 2**26  # voxels after that, which bounds the memory; a whole body is averaged further
CELL = 1.85  # mm: of the mesh. With its vertices placed by the voxels, a finer one gains the landmarks little.
REACH = 0.5  # cells that a vertex may move to find the skin among the voxels
SPLINE_BLUR = 1 / 8  # the weight that a quadratic B-spline gives to each neighbour of a voxel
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
        cells[touching(padding)] = np.nan  # with the cells that are partly padding
    if (levels := find_levels(cells, spacing * per_cell)) is None:
        return None
    tissue = above_levels(cells, levels.rough, levels.block)
    if (head := solid_head(tissue, spacing * per_cell, levels.is_ct)) is None:
        return None
    points, triangles = _boundary(cells, *head, levels, per_cell > 1)
    if len(triangles) == 0:
        return None
    edge = levels_at(points, levels.edge, levels.block)
    points = ((points + 0.5) * per_cell - 0.5).astype(np.float32)
    if not is_mask:  # whose steps need the smoothing
        voxels = _sharpened(voxels, np.flatnonzero(per_cell == 1))
    snap_to_level(voxels, points, edge, (REACH * per_cell).astype(np.float32))
    size = (np.array(voxels.shape) - 1) * spacing
    triangles = skin_triangles(points * spacing.astype(np.float32), triangles, size, spacing * per_cell)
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


def _sharpened(voxels: np.ndarray, axes: Ints) -> np.ndarray:
    """Undo beforehand what the spline of `snap_to_level` blurs along these axes. Coarse voxels would blunt the nose."""
    for axis in axes:
        voxels = voxels.astype(np.float32)
        along = np.moveaxis(voxels, axis, 0)
        steps = np.diff(along, axis=0)
        steps *= SPLINE_BLUR
        along[:-1] -= steps
        along[1:] += steps
    return voxels


def _boundary(cells: Floats, solid: Bools, first: Ints, levels: Levels, beyond: Bools) -> tuple[Floats, Ints]:
    """The mesh near the solid's boundary, in cells. Along the axes `beyond`, it goes on to the volume's very rim."""
    low, high = np.maximum(first, -1 * beyond), np.minimum(first + solid.shape, np.add(cells.shape, beyond))
    sides = np.ascontiguousarray(sides_of(solid)[tuple(map(slice, low - first, high - first))])
    field = skin_field(cells, sides, low, levels.edge, levels.block, levels.black)
    points, triangles = surface_nets(field, int(np.count_nonzero(np.abs(sides) <= 1)))
    return np.nan_to_num(points) + low.astype(np.float32), triangles  # kernels index by them
