"""Equation 8, and the search for its maximum."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fastlm.detection.sfam.appearance import LIMIT
from fastlm_kernels.arrays import Floats
from fastlm_kernels.sample_meshes import sample_meshes

WIDTHS = (6.0, 4.0, 3.0, 2.0, 1.4, 1.0)  # mm: how far each landmark looks, step by step, before the exact ascent


@dataclass(frozen=True, eq=False)
class Objective:
    """f(b) = the sum of the weighted correlation meshes at the landmarks, less |b|^2, with b in standard deviations."""

    meshes: Floats  # (L, n, n): m (alpha F_g + beta F_z)
    origins: Floats  # (L, 2): each landmark's column and row on its mesh, where b = 0
    modes: Floats  # (K, L * 2): how they move with b

    def places(self, weights: Floats) -> Floats:
        return self.origins + (weights @ self.modes).reshape(-1, 2)

    def __call__(self, weights: Floats) -> float:
        return -self._descent(weights)[0]

    def _descent(self, weights: Floats) -> tuple[float, Floats]:
        slopes = np.empty_like(self.origins)
        total = sample_meshes(self.meshes, self.places(weights), slopes)
        return float(weights @ weights) - total, 2 * weights - self.modes @ slopes.ravel()

    def approach(self, start: Floats) -> Floats:
        """Weights near the best maximum: each landmark is drawn to what its mesh offers nearby, ever more narrowly."""
        nodes, weights = np.arange(self.meshes.shape[1], dtype=np.float32), start
        # f is twice a log probability, going by its last term.
        chances = np.exp(np.maximum((self.meshes - self.meshes.max(axis=(1, 2), keepdims=True)) / 2, -25))
        powers = np.stack([nodes**0, nodes, nodes**2])
        for width in WIDTHS:
            places = self.places(weights)
            near = np.exp(np.maximum(-0.5 * ((nodes - places[..., None]) / width) ** 2, -20)).astype(np.float32)
            moments = (near[:, 1, None] * powers) @ chances @ (near[:, 0, None] * powers).swapaxes(1, 2)
            moments = np.stack([moments[:, 0], moments[:, :, 0]], axis=1).astype(np.float64)
            means = moments[..., 1] / moments[..., 0]
            variances = np.maximum(moments[..., 2] / moments[..., 0] - means**2, 0) + 0.25
            # What the mesh adds to the window that was laid over it.
            precision = np.maximum(1 / variances - 1 / width**2, 0).ravel()
            weighted = self.modes * precision
            targets = (means - self.origins).ravel()
            weights = np.linalg.solve(weighted @ self.modes.T + np.eye(len(weights)), weighted @ targets)
        return np.clip(weights, -2 * LIMIT, 2 * LIMIT)

    def maximise(self, start: Floats) -> Floats:
        """The better of the maxima that gradient ascent reaches from `start` and from `approach`."""
        ascents = [
            minimize(self._descent, one, jac=True, method="L-BFGS-B", tol=1e-7) for one in (self.approach(start), start)
        ]
        return min(ascents, key=lambda ascent: ascent.fun).x
