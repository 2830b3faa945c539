"""The fit of a shape model to a face with no landmarks to guide it (Gilani et al., section 2.4)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fastlm.model import Model
from fastlm.surface.closest import Closest, SurfaceIndex
from fastlm.surface.pose import rotation
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.normals import vertex_normals

FITTED_POINTS = 2000  # some ten for each unknown
# mm: the residual that each step takes as ordinary. It falls as the model closes in, and hair and hands drop out.
TOLERANCES = (6.0, 5.0, 4.0, 3.0, 2.5, 2.0, 1.5, 1.2, 1.0, 1.0, 1.0, 1.0)
NOISE = 1.0  # tolerances. Neighbouring residuals are alike, so each counts for less than its size suggests.
POSE_SPREAD = (5.0, 5.0, 5.0, 0.1, 0.1, 0.1, 0.05)  # of one step: mm of shift, radians of turn, and scale
EXPRESSION_SPREAD = 1.0
LEAST_AGREEMENT = 0.6  # the cosine between the normals of two surfaces that may be the same skin
SIDEWAYS = 0.3  # mm^2 by which a closest point may lie to one side before it counts as the rim of a hole


@dataclass(frozen=True, eq=False)
class Contacts:
    """How the points of a fitted surface meet a scan."""

    closest: Closest
    gaps: Floats  # (n,): mm to the scan along each normal
    weights: Floats  # (n,): from 1 for a close match to 0 for none


def contacts(index: SurfaceIndex, points: Floats, normals: Floats, tolerance: float, guess: Ints | None) -> Contacts:
    """Each point's closest point, and how far to trust it: not past the scan's edge, nor on a surface that is unlike."""
    closest = index.closest(points, 2 * tolerance + 2, guess)
    offsets = closest.points - points
    gaps = np.einsum("ij,ij->i", offsets, normals)
    a, b, c = index.mesh.vertices[index.mesh.triangles[closest.triangles].T]
    facing = np.cross(b - a, c - a)
    alike = np.einsum("ij,ij->i", facing, normals) ** 2 > LEAST_AGREEMENT**2 * np.einsum("ij,ij->i", facing, facing)
    over = np.einsum("ij,ij->i", offsets, offsets) * LEAST_AGREEMENT < gaps**2 + SIDEWAYS
    return Contacts(closest, gaps, (closest.found & alike & over) / (1 + (gaps / tolerance) ** 2) ** 2)


def fit_dense(index: SurfaceIndex, model: Model) -> Floats:
    """The model's points (P, 3) on a face in the working frame, after its pose and shape have been fitted in turn.

    The paper projects the closest points onto the modes (eq. 10). Here only their distance along the normal counts,
    which lets the model slide into place, and the modes' own variances hold it where the scan has no surface.
    """
    rows, modes, fitted_modes = _prepared(model)
    mean, count = model.template.vertices, len(modes)
    weights, guess = np.zeros(count, np.float32), None
    linear, shift = np.eye(3, dtype=np.float32), np.zeros(3, np.float32)
    stiffness = np.concatenate([np.ones(count), np.array(POSE_SPREAD) ** -2])
    shape, slopes = mean, np.empty((len(rows), len(stiffness)), np.float32)
    for tolerance in TOLERANCES:
        normals = vertex_normals(shape, model.template.triangles)[rows]
        scale = np.linalg.norm(linear[0])
        met = contacts(index, shape[rows] @ linear.T + shift, normals @ linear.T / scale, tolerance, guess)
        guess, root = met.closest.triangles, np.sqrt(met.weights) / np.float32(NOISE * tolerance)
        # Every slope is taken in the model's own frame, where the modes need no turning.
        pulls = normals * root[:, None]
        slopes[:, :count] = (pulls[:, None] @ fitted_modes)[:, 0]
        slopes[:, count:] = np.column_stack([pulls, np.cross(shape[rows], pulls), (shape[rows] * pulls).sum(axis=1)])
        force = slopes.T @ (met.gaps * root / scale) - np.pad(weights, (0, len(POSE_SPREAD)))
        step = cho_solve(cho_factor(slopes.T @ slopes + np.diag(stiffness)), force).astype(np.float32)
        weights += step[:count]
        shift = shift + linear @ step[count : count + 3]
        linear = linear @ rotation(step[count + 3 : -1]).astype(np.float32) * np.exp(step[-1])
        shape = mean + (weights @ modes).reshape(-1, 3)
    return shape @ linear.T + shift


@lru_cache(maxsize=2)
def _prepared(model: Model) -> tuple[Ints, Floats, Floats]:
    """The rows that are fitted, all the modes (K, 3 P), and the modes at those rows (n, 3, K)."""
    count = len(model.template.vertices)
    rows = np.sort(np.random.default_rng(0).permutation(count)[:FITTED_POINTS])
    modes = np.concatenate([model.shape.modes, EXPRESSION_SPREAD * model.shape.expressions], dtype=np.float32)
    return rows, modes.reshape(len(modes), 3 * count), np.ascontiguousarray(modes[:, rows].transpose(1, 2, 0))
