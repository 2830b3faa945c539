"""One person's face and how it may move, and the fit of that to a frame."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse

from fastlm.change.significance import MAD_TO_DEVIATION
from fastlm.change.sites import Sites, sites_of, smoothed
from fastlm.change.superimposition import pose_slopes, small_pose
from fastlm.change.surface import surface_near
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.detection.equations import Equations
from fastlm.detection.registration.correspondences import correspondences, robust_weights
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.transforms import fit_pose, move
from fastlm.model import Model
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

FITTED_POINTS = 1150
LIDS = (33.0, 36.0), (17.0, 10.0)  # the left ellipse, in the face frame, whose points all show a blink
SPACING = 2.4  # mm between the points of a cloud that are meshed
MOST_MODES = 22  # the lesser expressions mostly slide the skin, which a scan hardly shows
BOLDER = 1.7  # times the model's spread of expressions, most of whose faces were at rest
ONE_SIDED = 0.5  # the spread of a difference between the sides, over that of both together
NOISES = 2.0  # times a gap's noise, since neighbours' errors go together
GOOD_SCANNER = 0.15  # mm of noise. Beyond it, scanners also bend the face, so that their gaps count for less still.
LEAST_NOISE = 0.05  # mm
FAR, NEAR = (Schedule((tolerance,), agreement=0.5, margin=1.0) for tolerance in (2.5, 0.8))
SETTLED = 0.2  # mm, beyond the noise: the largest movement of a last step
SURE = 3.0  # standard deviations, below which a change of expression, or a gap that is left, is taken for noise
MARGIN = 10.0  # mm round the face of the last frame
MIDLINE = 10.0  # mm over which one side's expression gives way to the other's
POSE_PRECISION = np.array([1 / 0.2**2] * 3 + [1 / 20**2] * 3, np.float32)  # radians and mm between two frames
MOST_STEPS = 10
WORST_MISFIT = 0.18  # mm: a phone's depth camera stays below it, and another person's face does not
LEAST_AGREEING = 0.7
TURNING = 1.0  # mm: a step this large turns the normals
FACE_RADIUS = 80.0  # mm
AT_REST, NEAR_REST = 0.1, 1.0  # mm of mean movement, between which a fit from rest is tried as well
FILLED_REACH = 5.0  # mm: how far inferred skin may lie from where another frame shows it


@dataclass(frozen=True, eq=False)
class Motions:
    """What a model's faces can do."""

    sites: Sites
    modes: Floats  # (K, 3 P): expressions with standard normal weights
    rows: Ints  # (n,): the points that are fitted
    at_rows: Floats  # (n, 3, K)
    pooling: sparse.csr_array  # (S, n): sums over the rows near each site, in which one site's rows count as one
    pooled: Floats  # (S,): that sum of ones


@dataclass(frozen=True, eq=False)
class State:
    """The person in one frame."""

    pose: Floats  # (4, 4): from the frame to the person's face frame, in mm
    weights: Floats  # (K,)
    offsets: Floats  # (S,): mm that the skin lies outside what the expressions explain
    points: Floats  # (P, 3) in the person's face frame
    seen: Floats  # (S,): the share of each site that lies on the frame's surface
    noise: float  # mm: the standard deviation of the gaps that are left
    misfit: float = 0.0  # mm: the same after the wide smoothing, which leaves little of any scanner's noise

    @property
    def is_good(self) -> bool:
        return self.misfit < WORST_MISFIT


@lru_cache(maxsize=4)
def motions_of(model: Model) -> Motions:
    mean, sites = model.template.vertices, sites_of(model.template)
    both = BOLDER * model.shape.expressions[:MOST_MODES].astype(np.float32)
    # The model learned from healthy faces, whose sides move alike. In palsy they do not.
    modes = np.concatenate([both, ONE_SIDED * both * np.tanh(mean[:, :1] / MIDLINE)])
    lids = np.flatnonzero(np.linalg.norm((np.abs(mean[:, :2]) - LIDS[0]) / LIDS[1], axis=1) < 1)
    rows = np.union1d(np.linspace(0, len(mean) - 1, FITTED_POINTS).astype(int), lids[::2])
    owners = sites.owner[rows]
    shares = (1 / np.bincount(owners)[owners]).astype(np.float32)
    near = sites.fine[:, owners]
    pooling = sparse.csr_array(np.where(near > 1e-3, near * shares, np.float32(0)))
    at_rows = np.ascontiguousarray(modes[:, rows].transpose(1, 2, 0))
    return Motions(sites, modes.reshape(len(modes), 3 * len(mean)), rows, at_rows, pooling, pooling.sum(axis=1) + 1e-9)


@dataclass(frozen=True, eq=False)
class Person:
    """A face as one frame shows it, in its face frame. Every frame is fitted to this, so that nothing drifts."""

    motions: Motions
    points: Floats  # (P, 3) mm
    known: Bools  # (P,): observed in a frame that the shape was learned from
    mm_per_unit: float

    @staticmethod
    def of(result: Result, model: Model) -> "Person":
        points = move(result.pose, result.dense).astype(np.float32)
        return Person(motions_of(model), points, result.observed, result.mm_per_unit)

    def shape(self, weights: Floats) -> Floats:
        return self.points + (weights @ self.motions.modes).reshape(-1, 3)

    def start(self, result: Result) -> State:
        """The pose and expression that come closest to a frame's detected points."""
        motions, rows = self.motions, self.motions.rows
        trust = np.where(result.observed[rows] & self.known[rows], 1, 0.05)
        found, own = result.dense[rows] * self.mm_per_unit, self.points[rows]
        slopes = (motions.at_rows * trust[:, None, None] / 4).reshape(3 * len(rows), -1)
        weights: Floats = np.zeros(len(motions.modes))
        for _ in range(4):
            pose = fit_pose(found, own + motions.at_rows @ weights, trust, scaling=False)
            misses = ((move(pose, found) - own) * trust[:, None] / 4).ravel()
            weights = np.linalg.solve(slopes.T @ slopes + np.eye(len(weights)), misses @ slopes)
        pose[:3, :3] *= self.mm_per_unit
        weights, sites = weights.astype(np.float32), np.zeros(len(motions.sites.places), np.float32)
        return State(pose, weights, sites, self.shape(weights), sites, 2 * GOOD_SCANNER)

    def completed(self, scan: Scan, result: Result, state: State) -> "Person":
        """With the skin that only this frame shows."""
        sites, mesh = self.motions.sites, surface_near(scan, state.pose, state.points, MARGIN, SPACING)
        normals = vertex_normals(state.points, sites.triangles)
        gaps = correspondences(SurfaceIndex(mesh), state.points, normals, FILLED_REACH, 0.5)[1]
        new = result.observed & ~self.known & np.isfinite(gaps)
        shifts = np.where(new, gaps + sites.blend @ state.offsets, 0).astype(np.float32)
        return replace(self, points=self.points + normals * shifts[:, None], known=self.known | new)

    def area(self, shares: Floats) -> float:
        """The share of the face that these shares (S,) of its sites make up."""
        sites = self.motions.sites
        return float(shares[sites.owner] @ sites.areas / sites.areas.sum())

    def observed(self, state: State) -> Bools:
        """Skin that was never seen while the shape was learned stays inferred."""
        return self.known & (state.seen[self.motions.sites.owner] > 0.5)

    def explains(self, state: State, result: Result) -> bool:
        """Whether the fit is good, and lies on most of the known skin that detection sees in its frame."""
        both = result.observed & self.known
        return state.is_good and bool((self.observed(state) & both).sum() > LEAST_AGREEING * both.sum())

    def follow(self, scan: Scan, last: State) -> State | None:
        """The next frame's state. Skin that slid with an expression would not slide back, so rest is a second start."""
        if (state := self.fit(scan, last)) is None:
            return None
        rows, still = self.motions.rows, np.zeros_like(state.weights)
        step = fit_pose(state.points[rows], self.points[rows], scaling=False)
        if AT_REST < np.linalg.norm(move(step, state.points[rows]) - self.points[rows], axis=1).mean() < NEAR_REST:
            rest = replace(state, pose=step @ state.pose, weights=still, offsets=0 * state.offsets, points=self.points)
            if (other := self.fit(scan, rest)) and other.noise < 1.05 * state.noise:
                return other
        return state

    def fit(self, scan: Scan, last: State, fresh: bool = False) -> State | None:
        """From the state in the frame before or, if `fresh`, from a rough one. None if the frame has no skin there."""
        motions, sites = self.motions, self.motions.sites
        mesh = surface_near(scan, last.pose, last.points[motions.rows], MARGIN, SPACING)
        if len(mesh.triangles) == 0:
            return None
        index, fit = SurfaceIndex(mesh), _Fit(self, last)
        for number in range(MOST_STEPS):
            point_to_plane(index, FAR if fit.moved > FAR.tolerances[0] else NEAR, fit.weights, fit.surface, fit.step)
            if not np.isfinite(fit.left[fit.known]).any():
                return None
            if number and fit.moved < SETTLED + fit.noise:
                break
        weights = fit.weights if fresh else last.weights + _beyond_noise(fit.weights - last.weights, fit.precision)

        trust = robust_weights(fit.left, 2.0) * fit.known
        support = motions.pooling @ trust + np.float32(0.1)
        offsets = motions.pooling @ (np.nan_to_num(fit.left) * trust) / support
        misfits = np.abs(smoothed(sites.wide, offsets, support)[support > 1])
        misfit = MAD_TO_DEVIATION * float(np.median(misfits)) if len(misfits) else np.inf
        offsets *= np.maximum(1 - np.square(SURE * fit.noise) / (np.square(offsets) * support + 1e-12), 0)
        points = self.shape(weights) + fit.normals * (sites.blend @ offsets)[:, None]
        seen = motions.pooling @ np.isfinite(fit.left).astype(np.float32) / motions.pooled
        return State(np.linalg.inv(fit.pose) @ last.pose, weights, offsets, points, seen, fit.noise, misfit)


class _Fit:
    """The pose and expression of one frame while they are sought, in the face frame of the last."""

    def __init__(self, person: Person, last: State) -> None:
        motions, rows = person.motions, person.motions.rows
        self.person, self.known, self.modes = person, person.known[rows], motions.at_rows.reshape(3 * len(rows), -1)
        self.pose, self.weights, self.noise, self.moved = np.eye(4), last.weights, last.noise, np.inf
        self.rest = last.points[rows] - (self.modes @ last.weights).reshape(-1, 3)
        self.offsets = (motions.sites.blend @ last.offsets)[rows]  # part of `rest`, so that a steady one stays in reach
        self.normals = vertex_normals(last.points, motions.sites.triangles)
        self.left: Floats = np.empty(0)  # (n,): the gaps after the last step
        self.precision: Floats = np.empty(0)

    def surface(self, weights: Floats) -> tuple[Floats, Floats]:
        motions, pose = self.person.motions, self.pose.astype(np.float32)
        if TURNING < self.moved < np.inf:
            self.normals = vertex_normals(self.person.shape(weights), motions.sites.triangles)
        return move(pose, self.rest + (self.modes @ weights).reshape(-1, 3)), self.normals[motions.rows] @ pose[
            :3, :3
        ].T

    def step(self, weights: Floats, _: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        motions = self.person.motions
        normals, found, gaps = self.normals[motions.rows], roots > 0, gaps + self.offsets
        slopes = np.concatenate([pose_slopes(self.rest, normals), (normals[:, None] @ motions.at_rows)[:, 0]], axis=1)
        roots = roots * self.known / np.float32(NOISES * self.noise * max(self.noise / GOOD_SCANNER, 1))
        # Heavy tails: an expression that has begun may go on.
        prior = np.concatenate([POSE_PRECISION, 1 / (1 + np.square(weights))])
        known = Equations(np.diag(prior), -prior * np.concatenate([np.zeros(6, np.float32), weights]))
        equations = known.with_rows(slopes * roots[:, None], gaps * roots)
        change, self.precision = equations.solve(), equations.matrix
        self.left = np.where(found, gaps - slopes @ change, np.nan)
        if len(misses := np.abs(self.left[found & self.known])):
            self.noise = max(
                MAD_TO_DEVIATION * float(np.partition(misses, len(misses) // 2)[len(misses) // 2]), LEAST_NOISE
            )
        self.pose, self.weights = self.pose @ small_pose(change), weights + change[6:]
        carried = np.abs(change[3:6]).max() + FACE_RADIUS * np.abs(change[:3]).max()
        self.moved = max(np.abs(self.modes @ change[6:]).max(), carried)
        return self.weights


def _beyond_noise(change: Floats, precision: Floats) -> Floats:
    """A change of the weights, less what noise explains. A real one passes whole, so that nothing lags."""
    if len(change) == 0:  # a model with no expressions
        return change
    variances, axes = np.linalg.eigh(np.linalg.inv(precision.astype(np.float64))[6:, 6:])
    along = change @ axes
    squares = np.square(along) / variances
    return (axes @ (along * squares / (squares + SURE**2 / (1 + squares.mean() ** 2)))).astype(np.float32)
