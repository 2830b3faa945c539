"""What two scans' own scatter is, and where they differ by more."""

from dataclasses import dataclass

import numpy as np

from fastlm.change.pair import Pair
from fastlm.change.sites import Sites
from fastlm_kernels.arrays import Bools, Floats, Ints

MAD_TO_DEVIATION = 1.4826
LEAST_NOISE = (0.03, 0.02, 0.012)  # mm at a site, and smoothed: what merely meshing a surface anew does
SURE, LIKELY = 5.0, 2.0  # standard deviations at which a changed patch starts, and to which it extends
LEAST_VOLUME = 0.2  # ml: a smaller patch is as often a hole that the scanner filled, or a nostril
UNSTEADY_CHANGE = 3.5  # mm: more than lashes, brows and wet eyes add


@dataclass(frozen=True)
class Noise:
    """Standard deviations of the gap on plain skin that did not change, in mm."""

    site: float
    fine: float  # after each smoothing
    wide: float


def noise_of(sites: Sites, gaps: Floats, quality: Floats, stable: Bools) -> Noise:
    """Measured at each width, because scanners differ in how far their errors go together."""
    weights = quality * stable
    plain = weights > 0.3 * weights.max()
    scores = [gaps * np.sqrt(quality), *(_scores(kernel, gaps, weights) for kernel in (sites.fine, sites.wide))]
    deviations = [MAD_TO_DEVIATION * np.median(np.abs(one[plain])) for one in scores]
    return Noise(*np.maximum(deviations, LEAST_NOISE).tolist())


def changed_sites(pair: Pair, gaps: Floats, quality: Floats, noise: Noise) -> Bools:
    """(S,): the patches that stand out from the noise, with a margin that takes in their feet."""
    sites = pair.sites
    fine, wide = _scores(sites.fine, gaps, quality) / noise.fine, _scores(sites.wide, gaps, quality) / noise.wide
    volumes = (sites.members @ pair.usable) * gaps / 1000
    plain = quality > 0
    changed = np.zeros(len(gaps), bool)
    for sign in (1, -1):
        gross = sites.unsteady & ~pair.hairline & (sign * gaps > UNSTEADY_CHANGE)
        telling = ~pair.doubtful & (np.maximum(sign * fine, sign * wide) > SURE) | gross
        if telling.any():
            within = plain & ((sign * wide > LIKELY) | telling)
            labels = _patches(sites.links[:, within[sites.links].all(axis=0)], len(gaps))
            sure = np.bincount(labels, telling) > 0
            large = sign * np.bincount(labels, volumes * (~pair.doubtful | gross)) > LEAST_VOLUME
            changed |= within & (sure & large)[labels]
    return sites.grown(changed)


def _patches(links: Ints, count: int) -> Ints:
    """For each site, the lowest that these links (2, E) join it to. SciPy takes ten times as long over so few."""
    labels = np.arange(count)
    while ((ends := labels[links])[0] != ends[1]).any():
        np.minimum.at(labels, ends.max(axis=0), ends.min(axis=0))
        while ((next_labels := labels[labels]) != labels).any():
            labels = next_labels
    return labels


def _scores(kernel: Floats, gaps: Floats, weights: Floats) -> Floats:
    """The smoothed gaps, shrunk where they rest on less than they do amid plain skin."""
    support = kernel @ weights.astype(np.float32)
    full = support @ weights / weights.sum()
    return kernel @ (gaps * weights).astype(np.float32) / np.sqrt(np.maximum(support, 0.1 * full) * full)
