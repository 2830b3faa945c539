"""Scans of heads that are drawn from a model. They lie in its span, so they never measure its accuracy."""

from dataclasses import replace

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.geometry.mesh import Mesh
from fastlm.model import Model
from fastlm.simulation.capture import Simulated, scan_head
from fastlm.simulation.clutter import whole_head
from fastlm.simulation.head import Head
from fastlm.simulation.scanner import random_scanner

SPREAD = 0.7  # of the model's own, which is widened to cover unusual faces


def draw_head(model: Model, rng: np.random.Generator) -> Head:
    """A neutral face from a model that has the shipped landmarks, on a plain skull."""
    weights = SPREAD * rng.standard_normal(len(model.shape.modes), np.float32)
    dense = model.template.vertices + np.tensordot(weights, model.shape.modes.astype(np.float32), 1)
    barycentric = model.landmark_set("farkas")
    mesh = whole_head(Mesh.of(dense, model.template.triangles), rng)
    return Head(mesh, dense, Landmarks(barycentric.names, barycentric.on(dense)), rng.normal(0.97, 0.035))


def simulate(model: Model, seed: int, *, resolution: float | None = None, occlusion: str | None = None) -> Simulated:
    """A scan that the seed decides. `resolution` is mm between vertices, and `occlusion` one of `OCCLUDERS`."""
    rng = np.random.default_rng(seed)
    head, scanner = draw_head(model, rng), random_scanner(rng)
    scanner = replace(scanner, resolution=resolution or scanner.resolution, crop=None, cuts=())
    return scan_head(head, scanner, rng, occlusion=occlusion)
