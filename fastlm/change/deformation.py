"""Where the skin went: the simplest movement that lays the earlier face on the later scan.

Two surfaces show how far apart they lie, but only their folds and bends show how the skin slid. So neighbouring sites
are tied together, and each round ties them the tighter the less they differed in the last: a jaw comes to move as one
piece, and the lip above it stretches. Sites outside the changed area stay where they are.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded

from fastlm.change.pair import Pair
from fastlm.change.sites import Sites, smoothed
from fastlm.change.superimposition import Superimposition
from fastlm.detection.constraints import inverted
from fastlm.detection.registration.correspondences import robust_weights
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.transforms import IDENTITY, move
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.normals import vertex_normals

SCHEDULE = Schedule((2.5, 1.5, 1.0, 0.8), agreement=0.5, margin=0.5)
FITTED_POINTS = 2200
NOISES = 2.0  # times a site's noise, since neighbours' errors go together
MISFIT = 0.8  # mm: a site's error, per unit of the movement's slope there, for being too coarse to follow it
SLACK = 2.0  # times the last round's difference between two neighbours: the standard deviation of the next
LEAST_DIFFERENCE = 0.05  # mm
SIDEWAYS = 0.2  # of a difference: how far it may leave the direction that prevails round it
FURTHEST = 5.0  # times the last round's movement, which keeps a site that nothing holds from wandering
DETECTED_FROM = 1.0  # mm: from about this change on, detection's own points are the better start
FAINTEST_SLOPE = 0.06  # mm per mm: the movement's slope at which what the sites miss equals the scans' noise


@dataclass(frozen=True, eq=False)
class Deformation:
    """In the earlier face frame."""

    movement: Floats  # (P, 3) mm
    slopes: Floats  # (S,): how fast it varies, in mm per mm
    active: Ints  # (n,): the sites that may move
    factor: Floats  # the lower Cholesky factor of their movements' precision, as a band

    def deviations(self, sites: Ints) -> Floats:
        """How uncertain the movement is at these sites: mm along the worst axis."""
        deviations, inside = np.zeros(len(sites)), np.isin(sites, self.active)
        if inside.any():
            rows = 3 * np.searchsorted(self.active, sites[inside])[:, None] + np.arange(3)
            columns = np.arange(rows.size).reshape(rows.shape)
            units = np.zeros((3 * len(self.active), rows.size))
            units[rows, columns] = 1
            covariances = cho_solve_banded((self.factor, True), units)[rows[:, :, None], columns[:, None]]
            deviations[inside] = np.sqrt(np.linalg.eigvalsh(covariances)[:, -1])
        return deviations


def deform(pair: Pair, rigid: Superimposition) -> Deformation:
    sites, pose = pair.sites, rigid.pose.astype(np.float32)
    rows = np.flatnonzero(rigid.changed[sites.owner] & (pair.usable > 0))
    rows = rows[:: len(rows) // FITTED_POINTS + 1]
    active = np.flatnonzero(rigid.changed)
    found = Deformation(np.zeros_like(pair.points), np.zeros(len(sites.places)), active[:0], np.empty((1, 0)))
    if len(rows) == 0:
        return found
    shares = pair.usable[rows] / np.bincount(sites.owner[rows], pair.usable[rows])[sites.owner[rows]]
    slots = np.searchsorted(active, sites.owner[rows])
    means = sparse.csr_array((shares, (slots, np.arange(len(rows)))), (len(active), len(rows)))
    ties = _Ties(sites, active)

    def surface(moved: Floats) -> tuple[Floats, Floats]:
        points = move(pose, pair.points + sites.spread(moved))
        return points[rows], vertex_normals(points, sites.triangles)[rows]

    def step(moved: Floats, normals: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        nonlocal found
        weighted = (normals @ pose[:3, :3]) * roots[:, None]
        # A site's points face in several directions, and so tell something of its sliding too.
        held = (means @ (weighted[:, :, None] * weighted[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
        pulls, quality, guess = means @ (weighted * (gaps * roots)[:, None]), pair.quality[active], moved.copy()
        if first := len(found.active) == 0:
            guess[active] += pulls * np.minimum(5 * quality, 1)[:, None]
        slopes = ties.slopes(guess)
        precision = quality / (np.square(NOISES * rigid.noise.site) + np.square(MISFIT * slopes[active]))
        furthest = FURTHEST * (np.linalg.norm(guess[active], axis=1) + LEAST_DIFFERENCE)
        own = held * precision[:, None, None] + IDENTITY / np.square(furthest)[:, None, None]
        band = ties.band(own, guess, slopes, LEAST_DIFFERENCE * (5 if first else 1))
        factor = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
        pulls = (pulls + (held @ moved[active, :, None])[..., 0]) * precision[:, None]
        guess[active] = cho_solve_banded((factor, True), pulls.ravel(), check_finite=False).reshape(-1, 3)
        found = Deformation(found.movement, slopes, active, factor)
        return guess

    moved = point_to_plane(pair.index, SCHEDULE, _start(pair, rigid), surface, step)
    return Deformation(sites.spread(moved), found.slopes, active, found.factor)


def finished(pair: Pair, rigid: Superimposition, found: Deformation, normals: Floats, gaps: Floats) -> Floats:
    """(P, 3): the movement, and as much of the gaps (P,) that it leaves as is not noise.

    That is their detail where the movement is steep, as on the tip of a nose, and elsewhere their wide mean.
    """
    sites = pair.sites
    weights = pair.usable * robust_weights(gaps, 1.0) * pair.quality[sites.owner]
    near = sites.rings @ (np.nan_to_num(gaps) * weights) / (sites.rings @ weights + 1e-2)
    steep = np.square(sites.blend @ (found.slopes * rigid.changed) / FAINTEST_SLOPE)
    unchanged = pair.quality * ~rigid.changed
    wide = sites.wide @ (rigid.gaps * unchanged).astype(np.float32) / (sites.wide @ pair.quality.astype(np.float32) + 1)
    return found.movement + normals * (near * steep / (1 + steep) + sites.blend @ (wide * ~rigid.changed))[:, None]


def _start(pair: Pair, rigid: Superimposition) -> Floats:
    sites, everywhere = pair.sites, np.ones(len(rigid.gaps))
    detected = sites.pooled((pair.later - move(rigid.pose, pair.points)) @ rigid.pose[:3, :3], sites.areas)
    trust = rigid.changed * (1 - robust_weights(smoothed(sites.fine, np.abs(rigid.gaps), everywhere), DETECTED_FROM))
    return smoothed(sites.fine, detected, everywhere) * trust[:, None]


class _Ties:
    """The links that have an active site at one end or both."""

    def __init__(self, sites: Sites, active: Ints) -> None:
        slots = np.full(len(sites.places), -1)
        slots[active] = np.arange(len(active))
        kept = (slots[sites.links] >= 0).any(axis=0)
        self.sites, self.active, self.ends, self.lengths = sites, active, sites.links[:, kept], sites.lengths[kept]
        each = np.tile(np.arange(len(self.lengths)), 2)
        self.at = sparse.csr_array((np.ones(len(each)), (self.ends.ravel(), each)), (len(slots), len(self.lengths)))
        self.inner = (slots[self.ends] >= 0).all(axis=0)
        self.low, self.high = 3 * slots[self.ends[:, self.inner]]

    def slopes(self, moved: Floats) -> Floats:
        """(S,): the root mean square slope of a movement (S, 3) over each site's links."""
        squares = np.square(moved[self.ends[0]] - moved[self.ends[1]]).sum(axis=1) / np.square(self.lengths)
        return np.sqrt(self.at @ squares / np.maximum(np.diff(self.at.indptr), 1))

    def band(self, own: Floats, moved: Floats, slopes: Floats, least: float) -> Floats:
        """The lower band of the active sites' precision: their `own` (n, 3, 3), and the ties that suit `moved`."""
        prevailing = self.sites.broad @ (moved[:, :, None] * moved[:, None]).reshape(-1, 9).astype(np.float32)
        prevailing /= prevailing[:, ::4].sum(axis=1, keepdims=True) + 1e-12
        variances = SLACK**2 * (np.square(slopes[self.ends]).mean(axis=0) * np.square(self.lengths) + least**2)
        shapes = prevailing[self.ends].mean(axis=0).reshape(-1, 3, 3) + SIDEWAYS**2 * IDENTITY
        ties = inverted(shapes) / variances[:, None, None]
        own = own + (self.at @ ties.reshape(-1, 9)).reshape(-1, 3, 3)[self.active]
        band = np.zeros(((self.high - self.low).max(initial=0) + 3, 3 * len(self.active)), order="F")
        for row, column in np.ndindex(3, 3):
            band[self.high - self.low + row - column, self.low + column] = -ties[self.inner, row, column]
            if row >= column:
                band[row - column, column::3] = own[:, row, column]
        return band
