"""Places that might be a nose tip, and how a face would lie at each."""

import numpy as np

from fastlm.model import Network
from fastlm.surface.pose import rotation
from fastlm_kernels.arrays import Floats
from fastlm_kernels.point_cells import SIDE, sort_into_cells
from fastlm_kernels.polar_map import REACH, polar_maps
from fastlm_kernels.protrusion import protrusions

SECTORS = 16
RINGS = (15, 27, 39, 52, 66, 82)  # mm: each ring's outer radius
SCORER_INPUTS = 2 * SECTORS * len(RINGS)
# Turn t brings sector t + s to the place of sector s.
TURNS = rotation(np.outer(np.arange(SECTORS), [0, 0, -2 * np.pi / SECTORS]))
TURNED_SECTORS = (np.arange(SECTORS)[:, None] + np.arange(SECTORS)) % SECTORS


def _bins() -> np.ndarray:
    half = int(REACH) + 2
    y, x = np.mgrid[-half:half, -half:half] + 0.5
    ring = np.searchsorted(RINGS, np.hypot(x, y))
    sector = (np.arctan2(y, x) * SECTORS / (2 * np.pi) + SECTORS).astype(int) % SECTORS
    return np.where(ring < len(RINGS), sector * len(RINGS) + ring, SECTORS * len(RINGS)).astype(np.uint8)


BINS = _bins()


def candidates(points: Floats, normals: Floats, most: int, stride: int | None = None) -> tuple[Floats, Floats, Floats]:
    """(tips (k, 3), frames (k, 3, 3), the scorer's inputs (k, SECTORS, inputs)) at the `most` highest peaks.

    With a stride, that share of all the other points is tried too.
    """
    starts, order = np.zeros(SIDE**3 + 1, np.int32), np.empty(len(points), np.int32)
    sort_into_cells(points, starts, order)
    points, normals = points.take(order, axis=0), normals.take(order, axis=0)
    offsets, peaks = np.empty_like(points), np.empty(len(points), np.float32)
    protrusions(points, normals, starts, offsets, peaks)
    rows = np.flatnonzero(peaks > 0)
    rows = rows[np.argsort(-peaks[rows])[:most]]
    if stride:
        rows = np.concatenate([rows, np.arange(0, len(points), stride)])
    tips, frames = points[rows], np.empty((len(rows), 3, 3), np.float32)
    maps = np.empty((len(rows), SECTORS * len(RINGS), 2), np.float32)
    polar_maps(points, starts, tips, offsets[rows], BINS, frames, maps)
    turned = maps.reshape(len(rows), SECTORS, 2 * len(RINGS)).take(TURNED_SECTORS, axis=1)
    return tips, frames, turned.reshape(len(rows), SECTORS, SCORER_INPUTS)


def poses_at(tips: Floats, frames: Floats, turns: np.ndarray) -> Floats:
    """(k, 4, 4): from the points to a face frame at each tip."""
    poses = np.zeros((len(tips), 4, 4))
    poses[:, :3, :3], poses[:, 3, 3] = TURNS[turns] @ frames, 1
    poses[:, :3, 3] = -(poses[:, :3, :3] @ tips[..., None])[..., 0]
    return poses


def propose(points: Floats, normals: Floats, scorer: Network, *, thorough: bool = False) -> tuple[Floats, Floats]:
    """Poses (k, 4, 4) and their log odds of being a face's, best first."""
    tips, frames, inputs = candidates(
        points, normals, 10 + len(points) // (100 if thorough else 400), 11 if thorough else None
    )
    scores = scorer(inputs.reshape(1, -1, SCORER_INPUTS)).reshape(-1, SECTORS)
    order = np.argsort(-scores.max(axis=1))
    return poses_at(tips[order], frames[order], scores[order].argmax(axis=1)), scores[order].max(axis=1)
