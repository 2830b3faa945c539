"""Aligned faces in which no inferred point has had a say."""

from dataclasses import dataclass

import numpy as np

from fastlm.geometry.procrustes import superimpose
from fastlm.geometry.transforms import fit_pose, move, scale_of
from fastlm_kernels.arrays import Bools, Floats

# A point is common if the faces that show it hold this much of the information on every comparison in the design.
COMMON = 0.8
FEWEST_COMMON = 0.25  # of the points: if fewer are common, the best seen are taken
FEWEST_FITTED = 4  # points, to place a face by
ROUNDS = 3  # the mean of the observed points settles at once, since each face adds little to it
FACES_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Observed:
    surface: Floats  # (P, 3): the mean with inferred points too. It is smooth, so maps are drawn on it.
    mean: Floats  # (P, 3): of the faces that show a point, or of all where none does
    deviations: Floats  # (n, P, 3): from that mean, and 0 where it is not seen
    common: Bools  # (P,): the points by which the faces were aligned
    growth: Floats  # (n,): the factor by which each face was scaled here


def realign(points: Floats, seen: Bools, design: Floats, scaling: bool) -> Observed:
    """Align faces (n, P, 3) again, in place, on the points that all groups show.

    One set serves all, or a group that lacks its chins would be turned another way, and so differ everywhere.
    """
    common, growth = np.ones(points.shape[1], bool), np.ones(len(points))

    def place(row: int, pose: Floats) -> None:
        points[row] = move(pose.astype(points.dtype), points[row])
        growth[row] *= scale_of(pose)

    if not seen.all():
        common = _common(seen, design)
        for _ in range(ROUNDS):
            mean = _mean(points, seen)
            step = int(common.sum()) // 1000 + 1  # a thousand points place a face well enough to fill its holes
            for row, own in enumerate(seen):
                used = np.flatnonzero(own & common)[::step]
                used = used if len(used) >= FEWEST_FITTED else np.flatnonzero(own)
                if len(used) >= FEWEST_FITTED:
                    place(row, fit_pose(points[row, used], mean[used], scaling=scaling))
        mean = _mean(points, seen)
        filled = points.compress(common, axis=1)
        np.copyto(filled, mean[common].astype(points.dtype), where=~seen[:, common, None])
        poses = superimpose(filled, mean[common], scaling).poses
        del filled
        # The faces keep their mean size, so that millimetres stay millimetres.
        resizing = np.diag([1 / np.mean(growth * [scale_of(pose) for pose in poses])] * 3 + [1])
        for row, pose in enumerate(poses):
            place(row, resizing @ pose)
    surface, mean = points.mean(axis=0, dtype=np.float64), _mean(points, seen)
    points -= mean.astype(points.dtype)
    points[~seen] = 0
    return Observed(surface, mean, points, common, growth)


def _common(seen: Bools, design: Floats) -> Bools:
    basis = np.linalg.qr(design)[0].astype(np.float32)
    outer = np.einsum("ni,nj->nij", basis, basis).reshape(len(basis), -1)
    blocks = np.array_split(seen.T, seen.shape[1] // 256 + 1)
    worst = np.concatenate(
        [np.linalg.eigvalsh((block @ outer).reshape(-1, *[basis.shape[1]] * 2))[:, 0] for block in blocks]
    )
    worst += 1e-3 * seen.mean(axis=0)  # settles ties
    fewest = min(max(int(FEWEST_COMMON * len(worst)), FEWEST_FITTED), len(worst))
    return worst >= min(COMMON, np.sort(worst)[-fewest])


def _mean(points: Floats, seen: Bools) -> Floats:
    """Over the faces that show each point, or over all where none does."""
    counted = seen | ~seen.any(axis=0)
    total = np.zeros(points.shape[1:])
    for start in range(0, len(points), FACES_AT_ONCE):
        rows = slice(start, start + FACES_AT_ONCE)
        total += (points[rows] * counted[rows, :, None]).sum(axis=0, dtype=np.float64)
    return total / counted.sum(axis=0)[:, None]
