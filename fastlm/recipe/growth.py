"""Reshaping a source's heads by age and sex, so that their measures are those of real people."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from fastlm.core.landmarks import Landmarks
from fastlm.geometry.transforms import fit_pose, move, scale_of
from fastlm.measuring.facial_norms import FIELDS, read_facial_norms
from fastlm_kernels.arrays import Floats

AGES = (0, 1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 19, 25)  # years; the last stands for all adults
SEXES = (0, 1)  # male and female
BELLS = ((45, 3.0), (16, 1.5), (8, 0.7))  # mm: the widths and standard deviations of the changes that are allowed
STRETCH = 0.08  # the standard deviation of an even change of size
# Standard deviations of a norm. The norms are of one ancestry, so a mean that is this near to theirs is left alone.
NEAR_ENOUGH, SLACK = 0.15, 0.15
STEPS = 4
FADING = 0.8
LENT_NOISE = 1.2  # mm: how far a borrowed change may be missed, so that it stays smooth

# (years, sex) -> a head's landmarks; and the same -> two landmarks, their mean distance and its standard deviation
Typical = Callable[[float, float], Landmarks]
Norms = Callable[[float, int], list[tuple[str, str, float, float]]]


@dataclass(frozen=True, eq=False)
class Growth:
    kernel: Floats  # (V, L): how each landmark's load moves the source's vertices
    loads: Floats  # (sexes, ages, L, 3)
    sizes: Floats  # (sexes, ages)

    def at(self, years: float, sex: float) -> tuple[Floats, float]:
        """The offsets (V, 3) to add to a head, and the factor by which it is then scaled."""
        shares = np.outer([1 - sex, sex], [np.interp(years, AGES, row) for row in np.eye(len(AGES))])
        return self.kernel @ np.tensordot(shares, self.loads, 2).astype(np.float32), float((shares * self.sizes).sum())


def norms_of(path: Path) -> Norms:
    """The 3D Facial Norms whose definitions are ours, smoothed over age, since a child's cell holds few people."""
    table = {
        FIELDS[field].landmarks: one for field, one in read_facial_norms(path).items() if not FIELDS[field].differs
    }

    def at(years: float, sex: int) -> list[tuple[str, str, float, float]]:
        distances = []
        for ends, sexes in table.items():
            cells = sexes[("male", "female")[sex]]
            if years >= cells.floors.min():
                weights = cells.counts * np.exp(-0.5 * ((cells.ages - years) / (0.8 + 0.1 * years)) ** 2)
                mean = np.polyfit(cells.ages - years, cells.means, 1, w=np.sqrt(weights))[1]
                distances.append((*ends, mean, float(np.average(cells.sds, weights=weights))))
        return distances

    return at


def learn_growth(vertices: Floats, sites: Floats, own: Typical, lender: Typical | None, norms: Norms | None) -> Growth:
    """For a source whose mean has these vertices and landmarks. One of adults borrows the `lender`'s childhood."""
    gram = _covariance(sites, sites) + 0.02 * np.eye(len(sites))
    loads, sizes = np.zeros((len(SEXES), len(AGES), len(sites), 3)), np.ones((len(SEXES), len(AGES)))
    for sex in SEXES:
        reshaping = np.zeros_like(sites)
        for row, years in reversed(list(enumerate(AGES))):
            start = own(years, sex)
            points = start.points
            if lender:
                child, adult = (lender(age, sex).points for age in (years, AGES[-1]))
                to_child, to_adult = fit_pose(child, points), fit_pose(adult, points)
                change = move(to_child, child) - move(to_adult, adult)
                points = points + gram @ np.linalg.solve(gram + LENT_NOISE**2 * np.eye(len(gram)), change)
                sizes[sex, row] = scale_of(to_adult) / scale_of(to_child)
            if distances := norms(years, sex) if norms else []:
                reshaping = _meeting(Landmarks(start.names, points), gram, distances, sizes[sex, row])
            else:  # no norm covers infants, who get less and less of the youngest children's change
                reshaping = FADING * reshaping
            loads[sex, row] = np.linalg.solve(gram, points + reshaping - start.points)
    return Growth(_covariance(vertices, sites).astype(np.float32), loads, sizes)


def _covariance(points: Floats, sites: Floats) -> Floats:
    squares, middle = cdist(points, sites, "sqeuclidean"), sites.mean(axis=0)
    bells = sum(size**2 * np.exp(-np.minimum(squares / (2 * width**2), 30)) for width, size in BELLS)
    return bells + STRETCH**2 * (points - middle) @ (sites - middle).T


def _meeting(marks: Landmarks, gram: Floats, distances: list[tuple[str, str, float, float]], size: float) -> Floats:
    """The smoothest offsets (L, 3) that bring the landmarks' distances, times `size`, near the norms' means."""
    first, second, means, deviations = map(np.array, zip(*distances, strict=True))
    ends = np.equal.outer(first, marks.names) - 1.0 * np.equal.outer(second, marks.names)
    lengths = size * np.linalg.norm(ends @ marks.points, axis=1)
    wanted = np.clip(lengths, means - NEAR_ENOUGH * deviations, means + NEAR_ENOUGH * deviations) / size
    offsets = np.zeros_like(marks.points)
    for _ in range(STEPS):
        spans = ends @ (marks.points + offsets)
        along = spans / np.linalg.norm(spans, axis=1, keepdims=True)
        system = ends @ gram @ ends.T * (along @ along.T) + np.diag((SLACK * deviations / size) ** 2)
        pulls = np.linalg.solve(system, wanted - (along * (ends @ marks.points)).sum(axis=1))
        offsets = gram @ ends.T @ (pulls[:, None] * along)
    return offsets
