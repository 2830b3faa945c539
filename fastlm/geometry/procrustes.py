"""Generalised Procrustes alignment of bare arrays."""

from dataclasses import dataclass

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm_kernels.arrays import Floats

SETTLED = 1e-9  # of the mean's size: a step this small ends the iteration
MOST_ROUNDS = 100  # faces settle in three or four
POINTS_AT_ONCE = 100_000  # what fits in a processor's cache, in double precision


@dataclass(frozen=True, eq=False)
class Alignment:
    """How to superimpose shapes."""

    poses: Floats  #: (n, 4, 4): from each shape's frame to the mean's; never a reflection
    mean: Floats  #: (P, 3): the mean of the aligned shapes, centred on the origin
    sizes: Floats  #: (n,): each shape's centroid size before alignment


def superimpose(shapes: Floats, reference: Floats, scaling: bool) -> Alignment:
    """Bring shapes (n, P, 3) closest to their mean, at their mean size if `scaling`, and turn that to `reference`."""
    step = max(POINTS_AT_ONCE // shapes.shape[1], 1)
    blocks = [slice(start, start + step) for start in range(0, len(shapes), step)]
    centres, sizes = np.empty((len(shapes), 3)), np.empty(len(shapes))
    for block in blocks:
        axes = np.array(shapes[block].swapaxes(1, 2), np.float64, order="C")
        centres[block] = axes.mean(axis=2)
        axes -= centres[block, :, None]
        sizes[block] = np.sqrt(np.einsum("nap,nap->n", axes, axes))
    if not (sizes > 0).all():
        raise ArgumentError(f"shape {np.argmin(sizes > 0)} has a missing point, or all its points are the same")
    scales = sizes.mean() / sizes if scaling else np.ones(len(sizes))

    reference = np.asarray(reference, np.float64)
    mean = reference = reference - reference.mean(axis=0)
    linear = np.empty((len(shapes), 3, 3))
    for _ in range(MOST_ROUNDS):
        previous, mean = mean, np.zeros_like(mean)
        for block in blocks:
            # The shapes need no centring here, because the mean is centred.
            axes = np.array(shapes[block].swapaxes(1, 2), np.float64, order="C").reshape(-1, len(mean))
            linear[block] = _turns((axes @ previous).reshape(-1, 3, 3)) * scales[block, None, None]
            mean += axes.T @ linear[block].swapaxes(1, 2).reshape(-1, 3)
        mean = (mean - mean.mean(axis=0)) / len(shapes)
        if np.linalg.norm(mean - previous) <= SETTLED * np.linalg.norm(mean):
            break
    upright = _turns(mean.T @ reference)
    poses = np.tile(np.eye(4), (len(shapes), 1, 1))
    poses[:, :3, :3] = upright @ linear
    poses[:, :3, 3] = -np.einsum("nij,nj->ni", poses[:, :3, :3], centres)
    return Alignment(poses, mean @ upright.T, sizes)


def _turns(products: Floats) -> Floats:
    """The rotations (..., 3, 3) that take shapes closest to centred targets, given each `shape.T @ target`."""
    left, _, right = np.linalg.svd(products)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return (left @ right).swapaxes(-1, -2)
