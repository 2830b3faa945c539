"""The rigid motion between two scans, from the skin that did not change."""

from dataclasses import dataclass

import numpy as np

from fastlm.change.pair import Match, Pair
from fastlm.change.poses import along, pose_slopes, small_pose
from fastlm.change.significance import Noise, changed_sites, deviation, noise_of, smoothness
from fastlm.change.surface import Surface
from fastlm.core.errors import ComparisonError
from fastlm.detection.registration.correspondences import robust_weights
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.move_points import move_points
from fastlm_kernels.robust_equations import robust_equations

FIRST_POINTS = 600  # of the first step. The second takes all.
FIRST_REACH = 5.0  # mm
TOLERANCES = (2.0, 1.0, 0.5, 0.3, 0.2)  # mm, in the search for the largest part that moved as one
REACH = 3.0  # mm: a point with no surface this near has surely changed
AGREEMENT = 0.3  # the least cosine between the two surfaces
FITTING = 2.0  # standard deviations: the first guess at what is stable
ROUNDS = 2  # of finding what changed, and fitting to the rest
# The dense points hold a pose that the surface leaves open, as on a round forehead: to a mm, and a degree or so.
HOLD = np.diag([1 / 0.02**2] * 3 + [1.0] * 3)
SITES_ALIKE = 4.0  # neighbouring sites' errors go together, so this many count as one
LEAST_STABLE = 1500.0  # mm squared: about a nose
WORST_NOISE = 1.5  # mm: where the best-fitting skin lies further apart than this, none is stable


@dataclass(frozen=True, eq=False)
class Superimposition:
    pose: Floats  # (4, 4): rigid, from the earlier face frame to the later
    covariance: Floats  # (6, 6): of a small turn and shift, in the earlier face frame
    distances: Floats  # (P,): mm from each shared point to the later scan, where that is within REACH
    gaps: Floats  # (S,): mm that the later scan lies outside the earlier, up to about REACH
    quality: Floats  # (S,): their precision, over that on plain skin
    stable: Bools  # (S,): what the pose rests on
    changed: Bools  # (S,): with a margin
    noise: Noise
    growth: float  # by how much of its size the later face would have to shrink to fit best
    resized: bool  # whether that would take away most of the misfit


def superimpose(pair: Pair, later: Surface, match: Match, named: Bools | None) -> Superimposition:
    """On the points of `named` (P,), or else on the largest part of the face that fits."""
    sites, areas = pair.sites, pair.areas
    allowed = np.ones(len(areas), bool) if named is None else sites.means @ named.astype(np.float32) > 0.5
    check_area(pair, allowed & ~pair.hairline, "is seen in both")
    start = match if named is None else pair.match(allowed & ~pair.hairline)
    pose = _first_step(pair, later, start.pose, allowed & ~pair.hairline)

    shared = np.flatnonzero(pair.shared)
    distances: Floats = np.full(len(pair.points), np.nan, np.float32)
    points, normals = pair.points.take(shared, axis=0), pair.normals.take(shared, axis=0)
    distances[shared] = later.seen_from(pose).gaps(points, normals, REACH, AGREEMENT)
    # Where the scan is out of reach, the dense points say on which side it lies.
    apart = along(move_points(np.linalg.inv(pose).astype(np.float32), pair.later) - pair.points, pair.normals)
    far = np.isnan(distances) & (np.abs(apart) > REACH / 2)
    weights = pair.usable * (np.isfinite(distances) | far)
    gaps = _despiked(pair, np.where(far, np.sign(apart) * REACH, np.nan_to_num(distances)), weights)
    every = pose_slopes(pair.points, pair.normals)
    totals = sites.members @ weights
    slopes = np.array([sites.members @ row for row in every * weights]) / (totals + 1e-9)
    quality = pair.quality * smoothness(pair, distances) * (totals > 0)

    step = _consensus(slopes, gaps, quality * allowed, sites.places)
    left = gaps - step @ slopes
    stable = fitting = allowed & (quality > 0) & (np.abs(left) <= FITTING * deviation(left[quality * allowed > 0]))
    for _ in range(ROUNDS):
        noise = noise_of(sites, left, quality, stable)
        changed = changed_sites(pair, left, quality, noise)
        stable = allowed & (quality > 0) & (~changed if named is None else True)
        if areas @ stable < LEAST_STABLE:
            stable = fitting
        precision = quality * stable * robust_weights(left * np.sqrt(quality), 5 * noise.site) / noise.site**2
        covariance = np.linalg.inv((slopes * precision) @ slopes.T / SITES_ALIKE + HOLD)
        step = covariance @ (slopes @ (precision * gaps)) / SITES_ALIKE
        left = gaps - step @ slopes
    check_area(pair, stable, "fits")
    if noise.site > WORST_NOISE:
        raise ComparisonError(
            f"{pair.names}: no stable region: even the skin that fits best lies {noise.site:.1f} mm apart"
        )
    growth = _growth(pair, slopes, left, weights, quality * allowed)
    pose, distances = pose @ small_pose(step), distances - step.astype(np.float32) @ every
    return Superimposition(pose, covariance, distances, left, quality, stable, changed, noise, *growth)


def check_area(pair: Pair, within: Bools, how: str) -> None:
    if (area := pair.areas @ within) < LEAST_STABLE:
        raise ComparisonError(
            f"{pair.names}: no stable region: only {area / 100:.0f} square cm of it {how}, "
            f"and {LEAST_STABLE / 100:.0f} are needed"
        )


def _first_step(pair: Pair, later: Surface, pose: Floats, allowed: Bools) -> Floats:
    rows = pair.sample(allowed, FIRST_POINTS)
    points, normals = pair.points[rows], pair.normals[rows]
    gaps = later.seen_from(pose).gaps(points, normals, FIRST_REACH, 0.5)
    weights = pair.quality[pair.sites.owner[rows]] * pair.usable[rows] / pair.usable[rows].mean() * np.isfinite(gaps)
    return pose @ small_pose(_consensus(pose_slopes(points, normals), np.nan_to_num(gaps), weights, points))


def _consensus(slopes: Floats, gaps: Floats, weights: Floats, places: Floats) -> Floats:
    """The small motion under which most skin fits. Least squares starts from several parts, any of which may be it."""
    x, y = places[:, 0], places[:, 1]
    parts = np.array([y > -np.inf, y > 10, (y > -20) & (np.abs(x) > 22), y < 30, x > -10, x < 10])
    rows = np.vstack([slopes, gaps], dtype=np.float32)
    steps: Floats = np.zeros((len(parts), 6))
    own, whole = (weights * parts).astype(np.float32), np.tile(weights.astype(np.float32), (len(parts), 1))
    for turn, (tolerance, holding) in enumerate(zip((np.inf, *TOLERANCES), (*TOLERANCES, 0.2), strict=True)):
        steps, totals = _reweighted(rows, own if turn < 3 else whole, steps, tolerance, HOLD * holding**2)
    return steps[totals.argmax()]


def _reweighted(rows: Floats, weights: Floats, starts: Floats, tolerance: float, hold: Floats) -> tuple[Floats, Floats]:
    """(better steps, the weight that the starts had), for the arguments of `robust_equations`."""
    systems, totals = np.empty((*starts.shape, len(rows))), np.empty(len(starts))
    robust_equations(rows, weights, starts.astype(np.float32), tolerance, systems, totals)
    return np.linalg.solve(systems[..., :-1] + hold, systems[..., -1:])[..., 0], totals


def _despiked(pair: Pair, gaps: Floats, weights: Floats) -> Floats:
    """(S,): the sites' mean gaps, with little regard for a point that is far from its site's."""
    sites = pair.sites
    return sites.pooled(gaps, weights * robust_weights(gaps - sites.pooled(gaps, weights)[sites.owner], 1.0))


def _growth(pair: Pair, slopes: Floats, gaps: Floats, weights: Floats, quality: Floats) -> tuple[float, bool]:
    outward = pair.sites.pooled(along(pair.points, pair.normals), weights)
    rows = np.vstack([slopes, outward, gaps], dtype=np.float32)
    steps: Floats = np.zeros((1, 7))
    for tolerance in (4.0, *TOLERANCES):
        steps = _reweighted(rows, quality[None], steps, tolerance, 1e-3 * np.eye(7))[0]
    plain = quality > 0.3 * quality.max()
    return float(steps[0, 6]), deviation((gaps - steps[0] @ rows[:7])[plain]) < 0.6 * deviation(gaps[plain])
