"""The parts of a model that `fastlm.detection.sfam` uses (Zhao et al.). `fastlm_schema.model` declares their arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlm.model.layouts import RegionsLayout, SfamLayout
from fastlm.model.parts import BarycentricPoints
from fastlm_kernels.arrays import Floats, Ints

UNOCCLUDED = "unoccluded"  # the class of a bare face


@dataclass(frozen=True, eq=False)
class Appearance:
    """A linear model of all the landmarks' patches at once (equation 4)."""

    mean: Floats  # (L, patch, patch)
    modes: Ints  # (K, L, patch, patch): directions, each scaled to fill a byte
    deviations: Floats  # (K,)

    @cached_property
    def basis(self) -> Floats:
        """(K, L * patch * patch): the modes at unit length."""
        rows = self.modes.reshape(len(self.modes), self.mean.size).astype(np.float32)
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


@dataclass(frozen=True, eq=False)
class Sfam:
    """A statistical facial feature model: where landmarks lie, and what the face looks like round each."""

    layout: SfamLayout
    barycentric: BarycentricPoints
    mean: Floats  # (L + S, 3): the landmarks, then points of the skin between them
    modes: Floats  # (K, L + S, 3): mm per standard deviation
    frontal: Floats  # (L,): 1 for a landmark whose patch shows from the front, and otherwise 0
    errors: Floats  # (L, 3): the fit's standard deviation along each axis
    balance: Floats  # (2,): alpha and beta of equation 8
    geometry: Appearance
    texture: Appearance | None = None


@dataclass(frozen=True, eq=False)
class Regions:
    """Where occlusion is looked for, and how a bare face's patch varies there (equation 10)."""

    layout: RegionsLayout
    centres: Floats  # (R, 3)
    means: Floats  # (R, patch, patch)
    modes: Floats  # (R, K, patch, patch): orthonormal within a region
    deviations: Floats  # (R, K)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Occlusion classes by nearest neighbours. Each neighbour is the mean of several scans, never one person."""

    regions: Regions
    classes: tuple[str, ...]
    patterns: Floats  # (C, R): how often each class covers each region's centre
    neighbours: Floats  # (N, F)
    labels: Ints  # (N,): rows of classes
    metrics: Floats  # (2, F, D): distances are Euclidean after a projection, one before the dense fit and one after

    @cached_property
    def projected(self) -> Floats:
        return self.neighbours.astype(np.float32) @ self.metrics
