"""The rigid motion between two scans, from the skin that did not change."""

from dataclasses import dataclass

import numpy as np

from fastlm.change.pair import Pair
from fastlm.change.significance import Noise, changed_sites, noise_of
from fastlm.core.errors import ComparisonError
from fastlm.detection.registration.correspondences import correspondences, robust_weights
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.transforms import compose, fit_pose, move, rotation
from fastlm_kernels.arrays import Bools, Floats, Ints

SCHEDULE = Schedule((2.5,), agreement=0.5)
FITTED_POINTS = 700  # until the last step, which takes all
TOLERANCES = (2.0, 1.0, 0.5, 0.3, 0.2)  # mm, in the search for the largest part that moved as one
REACH = 3.0  # mm: a point with no surface this near has surely changed
AGREEMENT = 0.3  # the least cosine between the two surfaces
FITTING = 3.0  # times the median gap: the first guess at what is stable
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
    distances: Floats  # (P,): mm from each point to the later scan, where that is within REACH
    triangles: Ints  # (P,): the later scan's triangle there, or -1
    gaps: Floats  # (S,): mm that the later scan lies outside the earlier, up to about REACH
    stable: Bools  # (S,): what the pose rests on
    changed: Bools  # (S,): with a margin
    noise: Noise
    growth: float  # by how much of its size the later face would have to shrink to fit best
    resized: bool  # whether that would take away most of the misfit


def superimpose(pair: Pair, named: Bools | None) -> Superimposition:
    """On the points of `named` (P,), or else on the largest part of the face that fits."""
    sites = pair.sites
    allowed = np.ones(len(sites.places), bool) if named is None else sites.pooled(named, sites.areas) > 0.5
    areas = sites.members @ pair.usable
    _check_area(pair, areas @ (allowed & ~pair.hairline), "is seen in both")
    pose = _rough_pose(pair, allowed)

    points = move(pose, pair.points).astype(np.float32)
    normals = pair.normals @ pose[:3, :3].T.astype(np.float32)
    closest, distances = correspondences(pair.index, points, normals, REACH, AGREEMENT)
    # Where the scan is out of reach, the dense points say on which side it lies.
    apart = np.einsum("ij,ij->i", pair.later - points, normals)
    far = np.isnan(distances) & (np.abs(apart) > REACH / 2)
    weights = pair.usable * (np.isfinite(distances) | far)
    gaps = _despiked(pair, np.where(far, np.sign(apart) * REACH, np.nan_to_num(distances)), weights)
    every = pose_slopes(pair.points, pair.normals)
    slopes = sites.pooled(every, weights)
    quality = pair.quality * (sites.members @ weights > 0)

    step = _consensus(slopes, gaps, quality * allowed, sites.places)
    misses = np.abs(gaps - slopes @ step)
    stable = fitting = allowed & (quality > 0) & (misses <= FITTING * np.median(misses[quality * allowed > 0]))
    for _ in range(ROUNDS):
        left = gaps - slopes @ step
        noise = noise_of(sites, left, quality, stable)
        changed = changed_sites(pair, left, quality, noise)
        stable = allowed & (quality > 0) & (~changed if named is None else True)
        if areas @ stable < LEAST_STABLE:
            stable = fitting
        precision = quality * stable * robust_weights(left * np.sqrt(quality), 5 * noise.site) / noise.site**2
        covariance = np.linalg.inv((slopes.T * precision) @ slopes / SITES_ALIKE + HOLD)
        step = covariance @ ((precision * gaps) @ slopes) / SITES_ALIKE
    _check_area(pair, areas @ stable, "fits")
    if noise.site > WORST_NOISE:
        raise ComparisonError(
            f"{pair.names}: no stable region: even the skin that fits best lies {noise.site:.1f} mm apart"
        )
    left = gaps - slopes @ step
    growth = _growth(pair, slopes, left, weights, quality * allowed)
    pose, distances = pose @ small_pose(step), distances - every @ step.astype(np.float32)
    return Superimposition(pose, covariance, distances, closest.triangles, left, stable, changed, noise, *growth)


def pose_slopes(points: Floats, directions: Floats) -> Floats:
    """(n, 6): how far each point moves along its direction under a small turn and shift."""
    return np.concatenate([np.cross(points, directions), directions], axis=1)


def small_pose(step: Floats) -> Floats:
    return compose(rotation(step[:3]), step[3:6])


def _check_area(pair: Pair, area: float, how: str) -> None:
    if area < LEAST_STABLE:
        raise ComparisonError(
            f"{pair.names}: no stable region: only {area / 100:.0f} square cm of it {how}, "
            f"and {LEAST_STABLE / 100:.0f} are needed"
        )


def _rough_pose(pair: Pair, allowed: Bools) -> Floats:
    rows = np.flatnonzero((pair.usable > 0) & (allowed & ~pair.hairline)[pair.sites.owner])
    rows = rows[:: len(rows) // FITTED_POINTS + 1]
    points, normals, later = pair.points[rows], pair.normals[rows], pair.later[rows]
    weights = pair.quality[pair.sites.owner[rows]] * pair.usable[rows] / pair.usable[rows].mean()
    start = fit_pose(points, later, weights, scaling=False)
    for tolerance in (3.0, 1.5, 1.0):
        misses = np.linalg.norm(move(start, points) - later, axis=1)
        start = fit_pose(points, later, weights * robust_weights(misses, tolerance), scaling=False)
    slopes = pose_slopes(points, normals)

    def surface(pose: Floats) -> tuple[Floats, Floats]:
        return move(pose, points).astype(np.float32), (normals @ pose[:3, :3].T).astype(np.float32)

    def step(pose: Floats, _: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        return pose @ small_pose(_consensus(slopes, gaps, weights * (roots > 0), points))

    return point_to_plane(pair.index, SCHEDULE, start, surface, step)


def _consensus(slopes: Floats, gaps: Floats, weights: Floats, places: Floats) -> Floats:
    """The small motion under which most skin fits. Least squares starts from several parts, any of which may be it."""
    x, y = places[:, 0], places[:, 1]
    parts = np.array([y > -np.inf, y > 10, (y > -20) & (np.abs(x) > 22), y < 30, x > -10, x < 10])
    products = (slopes[:, :, None] * slopes[:, None]).reshape(len(slopes), -1)
    each = weights * parts
    for turn, tolerance in enumerate(TOLERANCES):
        matrices = (each @ products).reshape(-1, 6, 6) + HOLD * tolerance**2
        steps = np.linalg.solve(matrices, ((each * gaps) @ slopes)[..., None])[..., 0]
        each = weights * robust_weights(gaps - steps @ slopes.T, tolerance) * (parts if turn < 2 else 1)
    return steps[each.sum(axis=1).argmax()]


def _despiked(pair: Pair, gaps: Floats, weights: Floats) -> Floats:
    """(S,): the sites' mean gaps, with little regard for a point that is far from its site's."""
    sites = pair.sites
    return sites.pooled(gaps, weights * robust_weights(gaps - sites.pooled(gaps, weights)[sites.owner], 1.0))


def _growth(pair: Pair, slopes: Floats, gaps: Floats, weights: Floats, quality: Floats) -> tuple[float, bool]:
    outward = pair.sites.pooled(np.einsum("ij,ij->i", pair.points, pair.normals), weights)
    columns, left = np.column_stack([slopes, outward]), gaps
    for tolerance in (4.0, *TOLERANCES):
        each = columns.T * quality * robust_weights(left, tolerance)
        step = np.linalg.solve(each @ columns + 1e-6 * np.eye(7), each @ gaps)
        left = gaps - columns @ step
    plain = quality > 0.3 * quality.max()
    return float(step[6]), bool(np.median(np.abs(left[plain])) < 0.6 * np.median(np.abs(gaps[plain])))
