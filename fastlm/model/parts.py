"""What a model is made of. Each array has the name, type and shape that `fastlm_schema.model` declares."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlm_kernels.arrays import Floats, Ints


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
        points, faces = np.require(vertices, np.float32, "CW"), np.require(triangles, np.int32, "CW")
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
class Anchors:
    """Named points that ride on the template."""

    names: tuple[str, ...]
    vertices: Ints  # (L, 3)
    weights: Floats  # (L, 3)

    def on(self, values: Floats) -> Floats:
        """Interpolate values (P, ...), such as dense points, at the anchors."""
        return np.einsum("lc,lc...->l...", self.weights, values[self.vertices])

    def take(self, rows: Ints | list[int]) -> "Anchors":
        return Anchors(tuple(self.names[row] for row in rows), self.vertices[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Network:
    """A stack of small perceptrons of one shape."""

    first: Floats  # (E, inputs, hidden)
    first_bias: Floats
    second: Floats
    second_bias: Floats
    third: Floats
    third_bias: Floats

    @cached_property
    def _weights(self) -> list[Floats]:
        return [layer.astype(np.float32) for layer in (self.first, self.second, self.third)]

    def __call__(self, inputs: Floats) -> Floats:
        """Outputs (E, n, outputs) for float32 inputs (E, n, inputs)."""
        first, second, third = self._weights
        hidden = np.maximum(inputs @ first + self.first_bias[:, None], 0)
        hidden = np.maximum(hidden @ second + self.second_bias[:, None], 0)
        return hidden @ third + self.third_bias[:, None]


@dataclass(frozen=True, eq=False)
class Finder:
    """What `fastlm.finding` has learned."""

    mask: Floats
    scorer: Network
    refiner: Network


@dataclass(frozen=True, eq=False)
class Locator:
    """What `fastlm.locating` has learned: an expert for each guide point and its mirror image."""

    guides: Anchors
    pairs: Ints  # (E, 2)
    views: Ints  # (E, 2)
    coarse: Network
    fine: Network


@dataclass(frozen=True, eq=False)
class Calibration:
    """From the signs of trouble at a dense point to the radius that holds the truth 9 times in 10."""

    powers: Floats  # (2, signs): the radius goes with each sign to this power, for seen and for unseen points
    seen: Floats  # (P,)
    unseen: Floats  # (P,)
