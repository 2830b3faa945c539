"""The search over scales, for a scan of unknown size that may hold more than one face."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlm.detection.pose.candidates import propose
from fastlm.detection.pose.refinement import refine, register
from fastlm.detection.pose.sampling import Surface, Thinned
from fastlm.geometry.transforms import compose, move, rotation, scale_of
from fastlm.model import PoseEstimator
from fastlm_kernels.arrays import Floats
from fastlm_kernels.rows_by_distance import rows_by_distance

# What the whole surface might measure in the working frame, in mm squared: from half a face to an infant with a parent.
AREAS = 14_000 * 2.0 ** np.arange(9)
LARGEST_TRIANGLE = 200.0  # mm squared, on average: at a scale that makes them larger, no nose would show
# These are log odds.
WORTH_REFINING, WORTH_KEEPING, PLAUSIBLE, CERTAIN, SAFE = -3.0, -2.5, 0.0, 6.0, 8.0
HEAD_CENTRE, HEAD_RADIUS = np.array([0, 10, -85]), 125.0  # mm
COMPANIONS = (1.15, 2.3)  # the areas that suit another adult and an infant, per area that suits the first face
LEAST_COMPANION, MOST_COMPANION = 7e3, 5e5  # mm squared: from an infant's face, beside an adult's, to half a body
MAIN_PART = 0.7  # of the area: with this much, a part is searched as well in the whole
PROFILE = np.radians(45)  # a face seen from one side seems to look this far towards that side
SAME_FACE = 45.0  # mm between nose tips


@dataclass(frozen=True, eq=False)
class Candidate:
    pose: Floats  # from the scan to the working frame
    odds: float  # the log odds that it is a face
    surface: Surface  # the part of the scan in which it was found

    @cached_property
    def tip(self) -> list[float]:
        """Of the nose, in the scan."""
        return list(np.linalg.inv(self.pose)[:3, 3])


def search(surface: Surface, estimator: PoseEstimator, cloud: bool) -> list[Candidate]:
    """The plausible faces, likeliest first. A `cloud` is often a whole room, so its parts are tried first."""
    found: list[Candidate] = []
    for thorough, enough in ((False, CERTAIN), (True, SAFE)):  # of many more poses, a wrong one scores higher
        for whole in (False, True) if cloud else (True, False):
            for part in [surface] if whole else _apart(surface):
                if not found or found[0].odds <= enough:
                    found = _distinct(found + _search(part, estimator, thorough=thorough))
                elif LEAST_COMPANION < (area := part.area * scale_of(found[0].pose) ** 2) < MOST_COMPANION:
                    thinned = part.thinned(area, estimator.layout.spacing)
                    found = _distinct(found + _look(part, *thinned, estimator, False))
            if found and found[0].odds > enough:
                return found
    return found


def _apart(surface: Surface) -> list[Surface]:
    """The parts that are worth a search of their own."""
    return [part for part in surface.parts if part.area < MAIN_PART * surface.area]


def _search(surface: Surface, estimator: PoseEstimator, *, thorough: bool) -> list[Candidate]:
    found: list[Candidate] = []
    for area in AREAS[max(LARGEST_TRIANGLE * len(surface.triangles), AREAS[2]) >= AREAS]:
        thinned = surface.thinned(area, estimator.layout.spacing)
        found = _distinct(found + _look(surface, *thinned, estimator, thorough))
        if found and found[0].odds > CERTAIN:
            return _distinct(found + _companions(surface, found[0], area, thinned, estimator))
    return found


def _companions(
    surface: Surface, known: Candidate, searched: float, thinned: Thinned, estimator: PoseEstimator
) -> list[Candidate]:
    """Faces off the known one's head, at the smaller sizes that the search has not come to."""

    def rest(points: Floats, normals: Floats, to_points: Floats) -> Thinned:
        rows = rows_by_distance(
            points, move(to_points, centre), HEAD_RADIUS * scale_of(to_points) / scale_of(known.pose), np.inf
        )
        return points.take(rows, axis=0), normals.take(rows, axis=0), to_points

    own, centre = surface.area * scale_of(known.pose) ** 2, move(np.linalg.inv(known.pose), HEAD_CENTRE)
    if own * len(rest(*thinned)[0]) / len(thinned[0]) < LEAST_COMPANION:
        return []
    areas = [_stepped(own * factor) for factor in COMPANIONS if own * factor > 1.45 * searched]
    return [
        one
        for area in areas
        for one in _look(surface, *rest(*surface.thinned(area, estimator.layout.spacing)), estimator, False)
    ]


def _look(
    surface: Surface, points: Floats, normals: Floats, to_points: Floats, estimator: PoseEstimator, thorough: bool
) -> list[Candidate]:
    """Propose poses at one scale, refine them, and keep those that end on a face."""
    poses = propose(points, normals, estimator, WORTH_REFINING - 4 * thorough, thorough=thorough)
    poses = poses[: 48 if thorough else 4]
    odds: Floats = np.empty(0)
    if thorough:
        turns = [compose(rotation([0, yaw, 0])) for yaw in (-PROFILE, PROFILE)]
        poses = np.concatenate([poses, *(turn @ poses[:8] for turn in turns)])
    for least in (WORTH_KEEPING - 2, WORTH_KEEPING) * thorough + (WORTH_KEEPING, WORTH_KEEPING, PLAUSIBLE):
        if len(poses):
            poses, odds = refine(points, poses, estimator)
            poses, odds = poses[odds > least], odds[odds > least]
    return [Candidate(pose @ to_points, float(score), surface) for pose, score in zip(poses, odds, strict=False)]


def _stepped(area: float) -> float:
    """The nearest of some fixed areas, since any change of the area moves every thinned point."""
    return min(2 ** (round(4 * math.log2(area)) / 4), 2 * AREAS[-1])


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for one in sorted(candidates, key=lambda one: -one.odds):
        if all(math.dist(one.tip, other.tip) * scale_of(other.pose) > SAME_FACE for other in kept):
            kept.append(one)
    return kept


def polish(surface: Surface, pose: Floats, estimator: PoseEstimator, steps: int = 2) -> Candidate:
    """The pose refined on points that are thinned at its own scale, so that it depends little on how it was found."""
    points, _, to_points = surface.thinned(_stepped(surface.area * scale_of(pose) ** 2), estimator.layout.spacing)
    poses = (pose @ np.linalg.inv(to_points))[None]
    for _ in range(steps):
        poses, odds = refine(points, poses, estimator)
    return Candidate(register(points, poses[0], estimator) @ to_points, float(odds[0]), surface)
