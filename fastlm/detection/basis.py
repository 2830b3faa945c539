"""What the fit works out once for each model."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fastlm.geometry.mesh import edges_of
from fastlm.geometry.priors import pose_modes
from fastlm.model import BarycentricPoints, Model
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.halves import mix_rows, move_by_modes, slopes_along

POSE_SPREAD = (8.0, 0.08, 0.08)  # mm, radians and a fraction: well above the pose estimator's errors
FITTED_POINTS = 1100  # some eight for each unknown
MOVING_APART = 2.0  # standard deviations of expression at which distances are taken, so that the lips are far apart
FREE_WIDTH = 8.0  # mm: how far a constraint's own displacement carries
RING = 7  # a vertex and six neighbours, or itself again where it has fewer


def mix(weights: Floats, table: Floats) -> Floats:
    """weights (K,) or (m, K) @ table (K, n) float16. Fetching such a table costs more than multiplying by it."""
    rows = np.ascontiguousarray(weights, np.float32).reshape(-1, len(table))
    return mix_rows(rows, table.view(np.int16)).reshape(*weights.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class Basis:
    """The shape model with seven more modes for a small change of pose, all with standard normal weights."""

    mean: Floats  # (P, 3)
    triangles: Ints
    modes: Floats  # (K, 3 P) float16
    rows: Ints  # (n,): the points that are fitted to the surface
    at_rows: Floats  # (n, 3, K) float16
    rings: Ints  # (P, RING)
    places: Floats  # (P, d): coordinates in which points that move together lie close
    facing: Floats  # (T, 3): the mean face's unit normals

    def shape(self, weights: Floats) -> Floats:
        return self.mean + mix(weights, self.modes).reshape(-1, 3)

    def shape_at_rows(self, weights: Floats) -> Floats:
        return move_by_modes(self.mean.take(self.rows, axis=0), self.at_rows.view(np.int16), weights)

    def slopes(self, normals: Floats) -> Floats:
        """(n, K): how far each mode moves each of the rows along its normal."""
        return slopes_along(normals, self.at_rows.view(np.int16))


@dataclass(frozen=True, eq=False)
class ConstraintBasis:
    """The same at a set of target points."""

    mean: Floats  # (L, 3)
    modes: Floats  # (L, 3, K)
    carry: Floats  # (L, P) float16: the free deformation's correlation between each constraint and each point
    gram: Floats  # (L, L): the same between constraints
    near: Floats  # (L, L): weights that pool a value over about 20 mm
    around: Floats  # (L, L): wider weights, over the other constraints alone
    blend: Floats  # (L, P) float16: weights that spread a value from the nearest constraints

    def deformation(self, loads: Floats) -> Floats:
        """(P, 3), from its coefficients (L, 3)."""
        return mix(loads.T, self.carry).T


@lru_cache(maxsize=4)
def basis_of(model: Model) -> Basis:
    mean, triangles = model.template.vertices, model.template.triangles
    modes = np.concatenate(
        [model.shape.modes, model.shape.expressions, pose_modes(mean, *POSE_SPREAD)], dtype=np.float16
    )
    rows = np.linspace(0, len(mean) - 1, min(FITTED_POINTS, len(mean))).astype(int)
    moving = MOVING_APART * model.shape.expressions[:3].astype(np.float32)
    a, b, c = mean[triangles.T]
    facing = np.cross(b - a, c - a)
    return Basis(
        mean,
        triangles,
        modes.reshape(len(modes), -1),
        rows,
        np.ascontiguousarray(modes.take(rows, axis=1).transpose(1, 2, 0)),
        _rings(triangles, len(mean)),
        np.concatenate([mean, *moving], axis=1),
        facing / (np.linalg.norm(facing, axis=1, keepdims=True) + np.float32(1e-12)),
    )


@lru_cache(maxsize=8)
def constraint_basis(basis: Basis, barycentric: BarycentricPoints) -> ConstraintBasis:
    places = barycentric.on(basis.places)
    # Not through BLAS, whose rounding goes with its number of threads: this is kept, and serves every later run.
    squares = np.zeros((len(places), len(basis.places)), np.float32)
    for everywhere, at_constraints in zip(np.ascontiguousarray(basis.places.T), places.T, strict=True):
        squares += np.square(everywhere - at_constraints[:, None])
    between = ((places[:, None] - places) ** 2).sum(axis=2, dtype=np.float64)
    gram, blend = _correlation(between), 1 / (1 + squares) ** 2
    others = gram - np.eye(len(gram))
    modes = barycentric.on(basis.modes.reshape(len(basis.modes), -1, 3).transpose(1, 2, 0))
    return ConstraintBasis(
        barycentric.on(basis.mean),
        np.ascontiguousarray(modes),
        _halved(_correlation(squares)),
        gram,
        gram**2 / (gram**2).sum(axis=1, keepdims=True),
        others / (others.sum(axis=1, keepdims=True) + 1e-12),
        _halved(blend / blend.sum(axis=0)),
    )


def _halved(weights: Floats) -> Floats:
    """In half precision. Those too small for it become 0 first, since NumPy takes long over each underflow."""
    return (weights * (weights > np.finfo(np.float16).tiny)).astype(np.float16)


def _correlation(squares: Floats) -> Floats:
    """Cauchy's kernel: its long tail lets several constraints move a region between them as one."""
    return 1 / (1 + squares / (4 * FREE_WIDTH**2)) ** 2


def _rings(triangles: Ints, count: int) -> Ints:
    edges = edges_of(triangles)[0]
    edges = np.concatenate([edges, edges[:, ::-1]])
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    slots = np.arange(len(edges)) - np.searchsorted(edges[:, 0], edges[:, 0])
    rings = np.arange(count, dtype=np.int32)[:, None].repeat(RING, axis=1)
    rings[edges[slots < RING, 0], slots[slots < RING]] = edges[slots < RING, 1]
    return rings
