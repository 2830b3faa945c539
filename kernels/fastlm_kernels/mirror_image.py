"""A face beside its mirror image."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import dot, row_of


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
        scale = 1 / (np.sqrt(dot(both, both)) + 1e-12)
        normals[p, 0], normals[p, 1], normals[p, 2] = both[0] * scale, both[1] * scale, both[2] * scale


@kernel
def mirror_gaps(face: Floats, normals: Floats, image: Floats, pose: Floats, gaps: Floats) -> None:
    """Fill gaps (2, P) with how far face lies from the posed image: along normals, and in all, squared."""
    x, y, z = row_of(pose, 0), row_of(pose, 1), row_of(pose, 2)
    for p in range(len(face)):
        point = row_of(image, p)
        offset = (
            face[p, 0] - dot(x, point) - pose[0, 3],
            face[p, 1] - dot(y, point) - pose[1, 3],
            face[p, 2] - dot(z, point) - pose[2, 3],
        )
        gaps[0, p], gaps[1, p] = dot(offset, row_of(normals, p)), dot(offset, offset)
