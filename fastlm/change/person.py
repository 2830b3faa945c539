"""One person's face, and its state in a frame."""

from dataclasses import dataclass, replace

import numpy as np

from fastlm.change.expressions import BLINKS, Expressions, expressions_of
from fastlm.change.frame import Frame, radius_for
from fastlm.change.frame_fit import GOOD_SCANNER, FrameFit
from fastlm.change.lids import Lid, lids_of, lower_lids
from fastlm.change.poses import lengths
from fastlm.change.significance import deviation
from fastlm.change.sites import smoothed
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.detection.registration.correspondences import robust_weights
from fastlm.geometry.transforms import fit_pose, move
from fastlm.model import Model
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.normals import vertex_normals

SURE = 3.0  # standard deviations, below which a gap that is left is taken for noise
LEAST_AGREEING = 0.7
FILLED_REACH = 5.0  # mm: how far inferred skin may lie from where another frame shows it
SLID = 1.2  # mm that some point is from rest, from which the fit is tried from rest as well
NEAR_REST = 1.0  # mm that the mean point is. Beyond it, only the lids start again.
BETTER = 1.0  # fitted points, by which the fit from the last frame must be the better of the two


@dataclass(frozen=True, eq=False)
class State:
    """The person in one frame."""

    pose: Floats  # (4, 4): from the frame to the person's face frame, in mm
    weights: Floats  # (K,)
    offsets: Floats  # (S,): mm that the skin lies outside what the expressions explain
    points: Floats  # (P, 3) in the person's face frame
    normals: Floats
    seen: Floats  # (S,): the share of each site that lies on the frame's surface
    noise: float  # mm: the standard deviation of the gaps that are left
    misfit: float = 0.0  # mm: the same after the wide smoothing, which leaves little of any scanner's noise


@dataclass(frozen=True, eq=False)
class Person:
    """A face as one frame shows it, in its face frame. Every frame is fitted to this, so that nothing drifts."""

    expressions: Expressions
    points: Floats  # (P, 3) mm
    known: Bools  # (P,): observed in a frame that the shape was learned from
    mm_per_unit: float
    radius: float  # mm: that of every Frame
    rounding: Floats  # (n, 3): what averaging over that radius does to the fitted points
    lids: list[Lid]

    @staticmethod
    def of(scan: Scan, result: Result, model: Model) -> "Person":
        points, expressions = move(result.pose, result.dense).astype(np.float32), expressions_of(model)
        rows, normals = expressions.rows, vertex_normals(points, expressions.sites.triangles)
        radius = radius_for(scan, result.pose, points)
        frame = Frame(scan, result.pose, points, radius)
        gaps, facing = frame.gaps(points[rows], normals[rows])
        rounding = facing * (np.nan_to_num(gaps) * result.observed[rows])[:, None]
        return Person(
            expressions,
            points,
            result.observed,
            result.mm_per_unit,
            radius,
            rounding,
            lids_of(expressions, points, frame),
        )

    def start(self, result: Result) -> State:
        """The pose and expression that come closest to a frame's detected points."""
        at_rows, rows = self.expressions.at_rows, self.expressions.rows
        trust = np.where(result.observed[rows] & self.known[rows], 1, 0.05).astype(np.float32)
        found, own = result.dense[rows] * self.mm_per_unit, self.points[rows]
        modes = at_rows.reshape(own.size, -1)
        slopes, weights = modes * (trust.repeat(3) / 4)[:, None], np.zeros(modes.shape[1], np.float32)
        inverse = np.linalg.inv(slopes.T @ slopes + np.eye(len(weights)))
        for _ in range(4):
            pose = fit_pose(found, own + (modes @ weights).reshape(-1, 3), trust, scaling=False)
            misses = ((move(pose, found) - own) * trust[:, None] / 4).ravel().astype(np.float32)
            weights = (inverse @ (misses @ slopes)).astype(np.float32)
        pose[:3, :3] *= self.mm_per_unit
        sites = np.zeros(len(self.expressions.sites.places), np.float32)
        return State(pose, weights, sites, *self._shape(weights), sites, 3 * GOOD_SCANNER)

    def completed(self, scan: Scan, result: Result, state: State) -> "Person":
        """With the skin that only this frame shows."""
        gaps = Frame(scan, state.pose, state.points, self.radius).gaps(state.points, state.normals, far=True)[0]
        new = result.observed & ~self.known & (np.abs(gaps) < FILLED_REACH)
        shifts = np.where(new, gaps + self.expressions.sites.blend @ state.offsets, 0).astype(np.float32)
        return replace(self, points=self.points + state.normals * shifts[:, None], known=self.known | new)

    def area(self, shares: Floats) -> float:
        """The share of the face that these shares (S,) of its sites make up."""
        sites = self.expressions.sites
        return float(shares @ sites.sizes / sites.sizes.sum())

    def observed(self, state: State) -> Bools:
        """Skin that was never seen while the shape was learned stays inferred."""
        return self.known & (state.seen > 0.5)[self.expressions.sites.owner]

    def explains(self, state: State, result: Result) -> bool:
        """Whether the fit lies on most of the known skin that detection sees in its frame."""
        both = result.observed & self.known
        return bool((self.observed(state) & both).sum() > LEAST_AGREEING * both.sum())

    def fit(self, scan: Scan, last: State, fresh: bool = False) -> State | None:
        """From the state in the frame before or, if `fresh`, from a rough one. None if the frame has no skin there."""
        rows, rest = self.expressions.rows, self.points.take(self.expressions.rows, axis=0) + self.rounding
        frame = Frame(scan, last.pose, last.points.take(rows, axis=0), self.radius)
        given = self.expressions, rest, self.known[rows], last.normals.take(rows, axis=0)
        fit = FrameFit(*given, self.expressions.blend @ last.offsets)
        if not fit.run(frame, np.eye(4), last.weights, last.noise, rough=True):
            return None
        # Skin that slid unseen, as a lid does over the eye, would never slide back.
        moved, start = (fit.modes @ fit.weights).reshape(-1, 3), np.zeros_like(fit.weights)
        if lengths(moved).mean() > NEAR_REST:
            start[:-BLINKS] = fit.weights[:-BLINKS]
        if np.abs(fit.modes @ (fit.weights - start)).max() > SLID:
            other = FrameFit(*given, 0 * fit.offsets)
            pose = fit.pose @ fit_pose(rest + (fit.modes @ start).reshape(-1, 3), rest + moved, scaling=False)
            if other.run(frame, pose, start, fit.noise, rough=False) and other.cost < fit.cost + BETTER:
                fit, fresh = other, True
        if not fresh:
            fit.hold(last.weights)
        return self._state(frame, fit, last.pose)

    def _state(self, frame: Frame, fit: FrameFit, last_pose: Floats) -> State:
        """The gaps that are left, and stand out from the noise, are closed along the normal."""
        pooling, sites = self.expressions.pooling, self.expressions.sites
        trust, found = robust_weights(fit.left, 2.0) * fit.known, np.isfinite(fit.left)
        support = pooling @ trust + np.float32(0.1)
        offsets = pooling @ (np.where(found, fit.left, 0) * trust) / support
        misfit = deviation(smoothed(sites.wide, offsets, support)[support > 1])
        offsets *= np.maximum(1 - np.square(SURE * fit.noise) / (np.square(offsets) * support + 1e-12), 0)
        points, normals = self._shape(fit.weights)
        points += normals * (sites.blend @ offsets)[:, None]
        lower_lids(self.lids, frame, fit.pose, fit.noise, self.points, points, self.expressions.bridge)
        seen, pose = pooling @ found.astype(np.float32) / self.expressions.pooled, np.linalg.inv(fit.pose) @ last_pose
        return State(pose, fit.weights, offsets, points, normals, seen, fit.noise, misfit)

    def _shape(self, weights: Floats) -> tuple[Floats, Floats]:
        points = self.points + (weights @ self.expressions.modes).reshape(-1, 3)
        return points, vertex_normals(points, self.expressions.sites.triangles)
