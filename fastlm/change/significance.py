"""What two scans' own scatter is, and where they differ by more."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fastlm.change.pair import Pair
from fastlm.change.sites import Sites, patches
from fastlm_kernels.arrays import Bools, Floats

MAD_TO_DEVIATION = 1.4826
LEAST_NOISE = (0.03, 0.02, 0.012)  # mm at a site, and smoothed: what merely meshing a surface anew does
SURE, LIKELY = 5.0, 2.0  # standard deviations at which a changed patch starts, and to which it extends
LEAST_VOLUME = 0.2  # ml: a smaller patch is as often a hole that the scanner filled, or a nostril
ROUGH = 1.3  # times the usual scatter between neighbouring points, which chance and creases account for
UNSTEADY_CHANGE = 3.5  # mm: more than lashes, brows and wet eyes add


@dataclass(frozen=True)
class Noise:
    """Standard deviations of the gap on plain skin that did not change, in mm."""

    site: float
    fine: float  # after each smoothing
    wide: float


def deviation(values: Floats) -> float:
    """The standard deviation about 0 that the median size implies, whatever the largest are. Infinite if none."""
    return MAD_TO_DEVIATION * float(np.sort(np.abs(values))[len(values) // 2]) if len(values) else np.inf


def smoothness(pair: Pair, distances: Floats) -> Floats:
    """(S,): up to 1, a site's precision for being no rougher than most. Scans are rough where two cameras meet."""
    sites, known = pair.sites, (np.isfinite(distances) & pair.shared).astype(np.float32)
    gaps = np.where(known, distances, 0)
    rough = np.minimum(np.square(gaps - sites.rings @ gaps / np.maximum(sites.rings @ known, 1)), 1) * known
    squares = sites.fine @ (sites.members @ rough) / (sites.fine @ (sites.members @ known) + 1e-3)
    usual = max(float(np.median(squares[pair.areas > 0])), LEAST_NOISE[0] ** 2)
    return 1 / np.maximum(squares / (ROUGH**2 * usual), 1)


def noise_of(sites: Sites, gaps: Floats, quality: Floats, stable: Bools) -> Noise:
    """Measured at each width, because scanners differ in how far their errors go together."""
    weights = quality * stable
    plain = weights > 0.3 * weights.max()
    scores = [gaps * np.sqrt(quality), *(_scores(kernel, gaps, weights) for kernel in (sites.fine, sites.wide))]
    deviations = [deviation(one[plain]) for one in scores]
    return Noise(*np.maximum(deviations, LEAST_NOISE).tolist())


def changed_sites(pair: Pair, gaps: Floats, quality: Floats, noise: Noise) -> Bools:
    """(S,): the patches that stand out from the noise, with a margin that takes in their feet."""
    sites = pair.sites
    fine, wide = _scores(sites.fine, gaps, quality) / noise.fine, _scores(sites.wide, gaps, quality) / noise.wide
    volumes = pair.areas * gaps / 1000
    plain = quality > 0
    changed = np.zeros(len(gaps), bool)
    for sign in (1, -1):
        gross = sites.unsteady & ~pair.hairline & (sign * gaps > UNSTEADY_CHANGE)
        telling = ~pair.doubtful & (np.maximum(sign * fine, sign * wide) > SURE) | gross
        if telling.any():
            within = plain & ((sign * wide > LIKELY) | telling)
            labels = patches(sites, within)
            sure = np.bincount(labels, telling) > 0
            large = sign * np.bincount(labels, volumes * (~pair.doubtful | gross)) > LEAST_VOLUME
            changed |= within & (sure & large)[labels]
    return sites.grown(changed)


def _scores(kernel: sparse.csr_array, gaps: Floats, weights: Floats) -> Floats:
    """The smoothed gaps, shrunk where they rest on less than they do amid plain skin."""
    support = kernel @ weights.astype(np.float32)
    full = support @ weights / weights.sum()
    return kernel @ (gaps * weights).astype(np.float32) / np.sqrt(np.maximum(support, 0.1 * full) * full)
