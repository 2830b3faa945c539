"""Where the skin went: the simplest movement that lays the earlier face on the later scan.

Two surfaces show how far apart they lie, but only their folds and bends show how the skin slid. So neighbouring sites
are tied together, and each round ties them the tighter the less they differed in the last: a jaw comes to move as one
piece, and the lip above it stretches. Sites outside the changed area stay where they are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from fastlm.change.pair import Pair
from fastlm.change.poses import along, lengths
from fastlm.change.sites import Sites, blended, smoothed
from fastlm.change.superimposition import Superimposition
from fastlm.change.surface import Surface
from fastlm.detection.constraints import inverted
from fastlm.detection.registration.correspondences import robust_weights
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.transforms import IDENTITY, move
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals
from fastlm_kernels.tied_sites import add_gaps, fill_band

SCHEDULE = Schedule((2.5, 1.5, 1.0, 0.8), agreement=0.5, margin=0.5)
FITTED_POINTS = 2200
NOISES = 1.7  # times a site's noise, since neighbours' errors go together
MISFIT = 0.8  # mm: a site's error, per unit of the movement's slope there, for being too coarse to follow it
SLACK = 2.0  # times the last round's difference between two neighbours: the standard deviation of the next
LEAST_DIFFERENCE = 0.05  # mm
SIDEWAYS = 0.28  # of a difference: how far it may leave the direction that prevails round it
FURTHEST = 5.0  # times the last round's movement, which keeps a site that nothing holds from wandering
DETECTED_FROM = 0.8  # mm: from about this change on, detection's own points are the better start
HEAD_AXIS = -100.0  # mm of z
SMEAR = 2.5  # mm, times the slope: the movement that interpolation alone may give a point
FAINTEST = 4.0  # times a site's noise: the same for noise
FAINTEST_SLOPE = 0.7  # per mm: the movement's slope, over the noise, at which what the sites miss equals that noise


@dataclass(frozen=True, eq=False)
class Deformation:
    """In the earlier face frame."""

    movement: Floats  # (P, 3) mm
    slopes: Floats  # (S,): how fast it varies, in mm per mm
    slots: Ints  # (S,): the place of each site that may move in the equations, or -1
    factor: Floats  # the lower Cholesky factor of their movements' precision, as a band

    def deviations(self, sites: Ints) -> Floats:
        """How uncertain the movement is at these sites: mm along the worst axis."""
        deviations, inside = np.zeros(len(sites)), self.slots[sites] >= 0
        if inside.any():
            rows = 3 * self.slots[sites[inside]][:, None] + np.arange(3)
            columns = np.arange(rows.size).reshape(rows.shape)
            units = np.zeros((self.factor.shape[1], rows.size))
            units[rows, columns] = 1
            covariances = cho_solve_banded((self.factor, True), units)[rows[:, :, None], columns[:, None]]
            deviations[inside] = np.sqrt(np.linalg.eigvalsh(covariances)[:, -1])
        return deviations


def deform(pair: Pair, later: Surface, rigid: Superimposition) -> Deformation:
    """`later` is seen from the earlier face frame."""
    sites, rows = pair.sites, pair.sample(rigid.changed, FITTED_POINTS)
    found = Deformation(
        np.zeros_like(pair.points), np.zeros(len(sites.places)), np.full(len(sites.places), -1), np.empty((1, 0))
    )
    if len(rows) == 0:
        return found
    shares = pair.usable[rows] / np.bincount(sites.owner[rows], pair.usable[rows])[sites.owner[rows]]
    ties = _Ties(sites, rigid.changed)
    active, slots, quality = ties.active, ties.slots[sites.owner[rows]], pair.quality[ties.active]

    def surface(moved: Floats) -> tuple[Floats, Floats]:
        points = pair.points + sites.spread(moved)
        normals = vertex_normals(points, sites.triangles).take(rows, axis=0)
        return later.indexed(points.take(rows, axis=0), normals)

    def step(moved: Floats, normals: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        nonlocal found
        # A site's points face in several directions, and so tell something of its sliding too.
        held, pulls, guess = np.zeros((len(active), 3, 3)), np.zeros((len(active), 3)), moved.copy()
        add_gaps(normals @ later.turn, gaps / later.scale, shares * roots * roots, slots, held, pulls)
        if first := found.factor.size == 0:
            guess[active] += pulls * np.minimum(5 * quality, 1)[:, None]
        slopes = ties.slopes(guess)
        precision = quality / (np.square(NOISES * rigid.noise.site) + np.square(MISFIT * slopes[active]))
        furthest = FURTHEST * (lengths(guess[active]) + LEAST_DIFFERENCE)
        own = held * precision[:, None, None] + IDENTITY / np.square(furthest)[:, None, None]
        band = ties.band(own, guess, slopes, LEAST_DIFFERENCE * (5 if first else 1))
        factor = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
        pulls = (pulls + np.einsum("sij,sj->si", held, moved[active])) * precision[:, None]
        guess[active] = cho_solve_banded((factor, True), pulls.ravel(), check_finite=False).reshape(-1, 3)
        found = Deformation(found.movement, slopes, ties.slots, factor)
        return guess

    moved = point_to_plane(later.index, SCHEDULE, _start(pair, rigid), surface, step)
    # Interpolation smears the foot of a steep change over skin that stayed. What is real there is left as a gap,
    # which only plain skin can be trusted to show.
    doubt = sites.blend @ np.hypot(SMEAR * found.slopes, FAINTEST * rigid.noise.site).astype(np.float32)
    movement = sites.spread(moved)
    sure = np.square(along(movement, movement) / np.square(doubt))
    kept = np.where(pair.shared & ~pair.doubtful[sites.owner], sure / (1 + sure), 1)
    return Deformation(movement * kept[:, None], found.slopes, ties.slots, found.factor)


def finished(pair: Pair, rigid: Superimposition, found: Deformation, normals: Floats, gaps: Floats) -> Floats:
    """(P, 3): the movement, and as much of the gaps (P,) that it leaves as is not noise.

    That is their detail where the movement is steep, as on the tip of a nose, and elsewhere their wide mean.
    """
    sites = pair.sites
    weights = pair.usable * robust_weights(gaps, 1.0) * pair.quality[sites.owner]
    near = sites.rings @ (np.nan_to_num(gaps) * weights) / (sites.rings @ weights + 1e-2)
    steep = np.square(
        sites.blend @ (found.slopes * rigid.changed / (FAINTEST_SLOPE * rigid.noise.site)).astype(np.float32)
    )
    unchanged = pair.quality * ~rigid.changed
    wide = sites.wide @ (rigid.gaps * unchanged).astype(np.float32) / (sites.wide @ pair.quality + 1)
    return found.movement + normals * (near * steep / (1 + steep) + sites.blend @ (wide * ~rigid.changed))[:, None]


def _start(pair: Pair, rigid: Superimposition) -> Floats:
    sites, back = pair.sites, np.linalg.inv(rigid.pose)
    detected = move(back, blended(sites.means, pair.later)) - blended(sites.means, pair.points)
    trust = rigid.changed * (1 - robust_weights(smoothed(sites.fine, np.abs(rigid.gaps)), DETECTED_FROM))
    return smoothed(sites.fine, detected) * trust[:, None]


class _Ties:
    """The links that have an active site at one end or both."""

    def __init__(self, sites: Sites, changed: Bools) -> None:
        kept = changed[sites.links].any(axis=0)
        self.ends, self.lengths = sites.links.compress(kept, axis=1), sites.lengths[kept]
        self.counts = np.bincount(self.ends.ravel(), minlength=len(changed)).clip(1)
        # Numbered along the changed area, round the head or up it, so that their equations form a narrow band.
        active, (x, y, z) = np.flatnonzero(changed), sites.places[changed].T
        orders = (self._numbered(active[key.argsort()]) for key in (np.arctan2(x, z - HEAD_AXIS), y))
        self.width, self.active, self.slots = min(orders, key=lambda order: order[0])
        tied = np.union1d(self.active, self.ends)
        self.broad, self.rows = sites.broad[tied].take(self.active, axis=1), np.searchsorted(tied, self.ends)

    def _numbered(self, active: Ints) -> tuple[int, Ints, Ints]:
        """(the band's width, the active sites in this order, each site's place in it or -1)."""
        slots = np.full(len(self.counts), -1)
        slots[active] = np.arange(len(active))
        one, other = slots[self.ends]
        return 3 * np.abs(one - other).max(initial=0, where=(one >= 0) & (other >= 0)) + 3, active, slots

    def slopes(self, moved: Floats) -> Floats:
        """(S,): the root mean square slope of a movement (S, 3) over each site's links."""
        slopes = np.subtract(*moved.take(self.ends, axis=0))
        squares = along(slopes, slopes) / np.square(self.lengths)
        return np.sqrt(np.bincount(self.ends.ravel(), np.tile(squares, 2), len(moved)) / self.counts)

    def band(self, own: Floats, moved: Floats, slopes: Floats, least: float) -> Floats:
        """The lower band of the active sites' precision: their `own` (n, 3, 3), and the ties that suit `moved`."""
        moved = moved[self.active].astype(np.float32)
        prevailing = self.broad @ np.einsum("si,sj->sij", moved, moved).reshape(-1, 9)
        prevailing /= 2 * (prevailing[:, 0] + prevailing[:, 4] + prevailing[:, 8] + 1e-12)[:, None]
        shapes = np.add(*prevailing.take(self.rows, axis=0)).reshape(-1, 3, 3).astype(np.float64)
        variances = SLACK**2 * (np.add(*np.square(slopes)[self.ends]) / 2 * np.square(self.lengths) + least**2)
        band = np.zeros((3 * len(own), self.width))
        fill_band(own, self.slots[self.ends], inverted(shapes, SIDEWAYS**2) / variances[:, None, None], band)
        return band.T
