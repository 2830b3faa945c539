"""A face beside its mirror image."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import dot, minus, row_of


@kernel
def mirror_image(face: Floats, normals: Floats, partners: Ints, weights: Floats, lifts: Floats, image: Floats) -> None:
    """Fill image (2, P, 3) with the place and the normal of each point's partner, lifted along it by lifts (P,).

    A partner is a mix of rows of face and normals (P, 3), by partners and weights (P, C).
    """
    for p in range(len(face)):
        for axis in range(3):
            place, normal = np.float32(0), np.float32(0)
            for corner in range(partners.shape[1]):
                place += weights[p, corner] * face[np.uint32(partners[p, corner]), axis]
                normal += weights[p, corner] * normals[np.uint32(partners[p, corner]), axis]
            image[0, p, axis], image[1, p, axis] = place + lifts[p] * normal, normal


@kernel
def mean_normals(normals: Floats, others: Floats, pose: Floats) -> None:
    """Turn normals (P, 3) halfway towards others (P, 3), as the (4, 4) pose turns those."""
    x, y, z = row_of(pose, 0), row_of(pose, 1), row_of(pose, 2)
    for p in range(len(normals)):
        other = row_of(others, p)
        both = normals[p, 0] + dot(x, other), normals[p, 1] + dot(y, other), normals[p, 2] + dot(z, other)
        scale = np.float32(1) / (np.sqrt(dot(both, both)) + np.float32(1e-12))
        normals[p, 0], normals[p, 1], normals[p, 2] = both[0] * scale, both[1] * scale, both[2] * scale


@kernel
def mirror_gaps(
    face: Floats, normals: Floats, image: Floats, pose: Floats, used: Bools, areas: Floats, gaps: Floats
) -> tuple[float, float]:
    """Fill gaps (P,) with how far face lies from the posed image along normals, or NaN where not used.

    Returns the sums, by areas (P,), of their squares and of the squares of the whole distances.
    """
    x, y, z = row_of(pose, 0), row_of(pose, 1), row_of(pose, 2)
    shift, across, whole = (pose[0, 3], pose[1, 3], pose[2, 3]), 0.0, 0.0
    for p in range(len(face)):
        point = row_of(image, p)
        offset = minus(minus(row_of(face, p), (dot(x, point), dot(y, point), dot(z, point))), shift)
        gap, area = dot(offset, row_of(normals, p)), areas[p] * used[p]
        gaps[p] = gap if used[p] else np.float32(np.nan)
        across += area * (gap * gap)
        whole += area * dot(offset, offset)
    return across, whole
