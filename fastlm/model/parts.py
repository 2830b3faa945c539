"""What a model is made of. Each array has the name, type and shape that `fastlm_schema.model` declares."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlm.model.layouts import CalibrationLayout, PoseLayout, RegressionLayout
from fastlm.model.network import Network
from fastlm_kernels.arrays import Bools, Floats, Ints

OFF_TEMPLATE = 1.0  # mm: an output vertex further from the model's own template is never observed


@dataclass(frozen=True, eq=False)
class Template:
    """The mean face, whose rows are the dense points."""

    id: str
    vertices: Floats  # (P, 3)
    triangles: Ints  # (T, 3)
    mirror: Ints | None = None  # (P,)

    @staticmethod
    def of(vertices: Floats, triangles: Ints, mirror: Ints | None = None) -> "Template":
        """A new template, with an id that its contents decide."""
        points, faces = np.require(vertices, np.float32, ("C", "W")), np.require(triangles, np.int32, ("C", "W"))
        digest = hashlib.sha256(points.tobytes() + faces.tobytes()).hexdigest()
        return Template(digest[:16], points, faces, None if mirror is None else mirror.astype(np.int32))


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """How faces differ from the template: offsets whose weights are standard normal."""

    modes: Floats  # (K, P, 3)
    expressions: Floats  # (E, P, 3); may be empty

    @staticmethod
    def of(modes: Floats, expressions: Floats | None = None) -> "ShapeModel":
        return ShapeModel(
            modes.astype(np.float16), (modes[:0] if expressions is None else expressions).astype(np.float16)
        )


@dataclass(frozen=True, eq=False)
class BarycentricPoints:
    """Named points that ride on the template."""

    names: tuple[str, ...]
    vertices: Ints  # (L, 3)
    weights: Floats  # (L, 3)

    def on(self, values: Floats | Bools) -> Floats:
        """Interpolate values (P, ...), such as dense points, at the barycentric points."""
        return np.einsum("lc,lc...->l...", self.weights, values[self.vertices])

    def take(self, rows: Ints | list[int]) -> "BarycentricPoints":
        return BarycentricPoints(tuple(self.names[row] for row in rows), self.vertices[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Output:
    """A user's template, in which the dense points are given. Each of its vertices rides on the model's own."""

    id: str
    triangles: Ints  # (T, 3): the user's
    vertices: Ints  # (Q, 3): rows of the model's own template
    weights: Floats  # (Q, 3)
    offsets: Floats  # (Q, 3): from there to the vertex, on the mean face; large only beyond the own template's edge
    mirror: Ints | None = None  # (Q,)

    @cached_property
    def within(self) -> Bools:
        """(Q,): the vertices that lie on the model's own template."""
        return np.linalg.norm(self.offsets, axis=1) < OFF_TEMPLATE

    def on(self, dense: Floats, linear: Floats | None = None) -> Floats:
        """The vertices on own dense points (P, 3). `linear` (3, 3) turns and scales the mean face to fit those."""
        # From the first corner, since the weights sum to 1 only in single precision, and a scan may lie far out.
        first, second, third = (dense.take(rows, axis=0) for rows in self.vertices.T)
        points = first + self.weights[:, 1:2] * (second - first) + self.weights[:, 2:] * (third - first)
        return points + (self.offsets if linear is None else self.offsets @ linear.T)

    def observed(self, observed: Bools) -> Bools:
        """(Q,) from (P,): a vertex is observed if every point that it rests on is."""
        return self.within & (observed[self.vertices] | (self.weights < 0.01)).all(axis=1)


@dataclass(frozen=True, eq=False)
class PoseEstimator:
    """What pose estimation has learned."""

    layout: PoseLayout
    mask: Floats
    scorer: Network
    refiner: Network


@dataclass(frozen=True, eq=False)
class LandmarkRegressor:
    """What landmark regression has learned: a regressor for each target point and its mirror image."""

    layout: RegressionLayout
    targets: BarycentricPoints
    pairs: Ints  # (E, 2)
    views: Ints  # (E, 2)
    coarse: Network
    fine: Network
    correction: Floats | None = None  # what the fit to these targets misses, as a linear function of that fit


@dataclass(frozen=True, eq=False)
class Calibration:
    """From the features at a dense point to the radius that holds the truth 9 times in 10."""

    layout: CalibrationLayout
    powers: Floats  # (2, features): the radius goes with each feature to this power, for seen and for unseen points
    seen: Floats  # (P,)
    unseen: Floats  # (P,)


@dataclass(frozen=True, eq=False)
class Validation:
    """What cross-validation on a user's scans adds, in quadrature, to the radius that a method has otherwise."""

    methods: tuple[str, ...]
    radii: Floats  # (methods, 2, P): mm in the working frame, for a seen and for an unseen point
