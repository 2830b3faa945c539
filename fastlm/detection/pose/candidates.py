"""Places that might be a nose tip, and how a face would lie at each."""

from functools import lru_cache

import numpy as np

from fastlm.geometry.transforms import rotation
from fastlm.model import PoseEstimator
from fastlm.model.layouts import PoseLayout
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.point_cells import sort_into_cells
from fastlm_kernels.polar_map import REACH, polar_maps
from fastlm_kernels.protrusion import protrusions


@lru_cache(maxsize=4)
def polar_bins(layout: PoseLayout) -> Ints:
    """The bin of each square mm round a tip."""
    half, sectors, rings = int(REACH) + 2, layout.sectors, len(layout.rings)
    y, x = np.mgrid[-half:half, -half:half] + 0.5
    ring = np.searchsorted(layout.rings, np.hypot(x, y))
    sector = (np.arctan2(y, x) * sectors / (2 * np.pi) + sectors).astype(int) % sectors
    return np.where(ring < rings, sector * rings + ring, sectors * rings).astype(np.uint8)


@lru_cache(maxsize=4)
def _turns(sectors: int) -> tuple[Floats, Ints]:
    """The rotations, and what they do to the sectors: turn t brings sector t + s to the place of sector s."""
    each = np.arange(sectors)
    return rotation(np.outer(each, [0, 0, -2 * np.pi / sectors])), (each[:, None] + each) % sectors


def candidates(
    points: Floats, normals: Floats, layout: PoseLayout, most: int, stride: int | None = None
) -> tuple[Floats, Floats, Floats]:
    """(tips (k, 3), frames (k, 3, 3), the scorer's inputs (k, sectors, inputs)) at the `most` highest peaks.

    With a stride, that share of all the other points is tried too.
    """
    points, normals, starts = sort_into_cells(points, normals)
    offsets, peaks = np.empty_like(points), np.empty(len(points), np.float32)
    protrusions(points, normals, starts, offsets, peaks)
    rows = (peaks > 0).nonzero()[0]
    rows = rows[(-peaks[rows]).argsort()[:most]]
    if stride:
        rows = np.concatenate([rows, np.arange(0, len(points), stride)])
    tips, frames = points[rows], np.empty((len(rows), 3, 3), np.float32)
    sectors, rings = layout.sectors, len(layout.rings)
    maps = np.empty((len(rows), sectors * rings, 2), np.float32)
    polar_maps(points, starts, tips, offsets[rows], polar_bins(layout), frames, maps)
    turned = maps.reshape(len(rows), sectors, 2 * rings).take(_turns(sectors)[1], axis=1)
    return tips, frames, turned.reshape(len(rows), sectors, 2 * sectors * rings)


def poses_at(tips: Floats, frames: Floats, turns: Ints, sectors: int) -> Floats:
    """(k, 4, 4): from the points to a face frame at each tip."""
    poses = np.zeros((len(tips), 4, 4))
    poses[:, :3, :3], poses[:, 3, 3] = _turns(sectors)[0][turns] @ frames, 1
    poses[:, :3, 3] = -(poses[:, :3, :3] @ tips[..., None])[..., 0]
    return poses


def propose(
    points: Floats, normals: Floats, estimator: PoseEstimator, least: float, *, thorough: bool = False
) -> Floats:
    """The poses (k, 4, 4) whose log odds of being a face's are above `least`, best first."""
    tips, frames, inputs = candidates(
        points, normals, estimator.layout, 10 + len(points) // (100 if thorough else 400), 11 if thorough else None
    )
    scores = estimator.scorer(inputs.reshape(1, -1, inputs.shape[2])).reshape(inputs.shape[:2])
    odds = scores.max(axis=1)
    order = (-odds).argsort()[: np.count_nonzero(odds > least)]
    if len(order) == 0:
        return np.empty((0, 4, 4))
    return poses_at(tips[order], frames[order], scores[order].argmax(axis=1), estimator.layout.sectors)
