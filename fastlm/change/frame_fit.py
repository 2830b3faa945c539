"""The head's pose and the expression that lay a person's points on one frame."""

import numpy as np

from fastlm.change.expressions import Expressions
from fastlm.change.frame import Frame
from fastlm.change.poses import small_pose
from fastlm.change.significance import deviation
from fastlm.detection.equations import Equations
from fastlm.detection.registration.correspondences import robust_weights
from fastlm.geometry.transforms import move
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.mode_slopes import mode_slopes

NOISES = 2.0  # times a gap's noise, since neighbours' errors go together
GOOD_SCANNER = 0.17  # mm of noise. Beyond it, scanners also bend the face, so that their gaps count for less still.
LEAST_NOISE = 0.05  # mm
FAR, NEAR = 2.5, 0.5  # mm: the gap that a step takes as ordinary, while the fit moves that far and afterwards
NEAR_NOISES = 4.0  # times the noise: the same afterwards, for a noisy scanner
JUDGING = 3.0  # times that, in judging a fit: a missed blink must cost more than a rough one
POSE_PRECISION = np.array([1 / 0.2**2] * 3 + [1 / 20**2] * 3, np.float32)  # radians and mm between two frames
SETTLED = 0.3  # mm, beyond the noise: the largest movement across the skin of a last step
MOST_STEPS = 10
SURE = 1.0  # the mean square of a change of expression, in standard deviations, at which half of it is believed
LEAST_BELIEF = 0.3  # so that nothing is held back for more than a few frames
AT_REST, SPREADING = 0.07, 2.0  # a weight's variance in a still face, and what the mean square weight adds to it


class FrameFit:
    """At the fitted points, in the face frame of the frame before."""

    def __init__(self, expressions: Expressions, rest: Floats, known: Bools, normals: Floats, offsets: Floats) -> None:
        """The search for the surface starts `offsets` mm along the normals, so that a steady bulge stays in reach."""
        self.expressions, self.known, self.normals, self.offsets = expressions, known, normals, offsets
        self.rest, self.modes = rest + normals * offsets[:, None], expressions.at_rows.reshape(rest.size, -1)

    def run(self, frame: Frame, pose: Floats, weights: Floats, noise: float, *, rough: bool) -> bool:
        """From this start, which is `rough` if it may be some mm out. False if the frame has no skin there."""
        self.pose, self.weights, self.noise, moved = pose, weights, noise, np.inf if rough else 0.0
        for _ in range(MOST_STEPS):
            if (moved := self._step(frame, far=moved > FAR)) < SETTLED + self.noise:
                break
        return bool(np.isfinite(moved))

    @property
    def cost(self) -> float:
        """How ill the fit is, in fitted points that have no surface."""
        return float(self.known @ (1 - robust_weights(self.left, JUDGING * self._tolerance)))

    def hold(self, last: Floats) -> None:
        """Take back what noise explains of the change from these weights. A real one passes whole, so nothing lags."""
        if len(last) == 0:  # a model with no expressions
            return
        whole = np.triu(self._upper) + np.triu(self._upper, 1).T
        carried = np.linalg.solve(whole[:6, :6], whole[:6, 6:])
        precision, change = whole[6:, 6:] - whole[6:, :6] @ carried, self.weights - last
        sure = np.square(change @ precision @ change / len(change) / SURE)
        back = change * np.float32(min(1 / (1 + sure), 1 - LEAST_BELIEF))
        self.pose, self.weights = self.pose @ small_pose(carried @ back), self.weights - back

    @property
    def _tolerance(self) -> float:
        return max(NEAR, NEAR_NOISES * self.noise)

    def _step(self, frame: Frame, far: bool) -> float:
        """The mm by which it moved the skin outwards or inwards; minus infinity if it found none."""
        pose, weights = self.pose.astype(np.float32), self.weights
        points = self.rest + (self.modes @ weights).reshape(-1, 3)
        gaps, facing = frame.gaps(move(pose, points), self.normals @ pose[:3, :3].T, far=far)
        roots = np.sqrt(robust_weights(gaps, FAR if far else self._tolerance)) * self.known
        if not (found := roots > 0).any():
            return -np.inf
        gaps += self.offsets
        slopes = np.empty((len(points), 6 + len(weights)), np.float32)
        mode_slopes(points, facing @ pose[:3, :3], self.expressions.at_rows, slopes)
        roots /= np.float32(NOISES * self.noise * max(self.noise / GOOD_SCANNER, 1))
        # Heavy tails: an expression that has begun may go on, and others come with it.
        squares = np.square(weights)
        variances = AT_REST + SPREADING * squares.sum() / max(len(squares), 1) + squares
        prior = np.concatenate([POSE_PRECISION, 1 / variances])
        known = Equations(np.diag(prior), -prior * np.concatenate([np.zeros(6), weights]))
        equations = known.with_rows(slopes, np.where(found, gaps, 0), roots)
        change, self._upper = equations.solve(), equations.matrix
        closed = slopes @ change
        self.left = gaps - closed  # (n,): NaN where there is no surface
        self.noise = max(deviation(self.left[found]), LEAST_NOISE)
        self.pose, self.weights = self.pose @ small_pose(change), weights + change[6:]
        return float(np.abs(closed * roots).max() / roots.max())
