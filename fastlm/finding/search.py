"""The search over scales, for a scan of unknown size that may hold more than one face."""

from dataclasses import dataclass

import numpy as np

from fastlm.finding.proposing import propose
from fastlm.finding.refining import refine, register
from fastlm.finding.thinning import Surface
from fastlm.model import Finder
from fastlm.surface.pose import move, scale_of
from fastlm_kernels.arrays import Floats

# What the whole surface might measure in the working frame, in mm squared: from half a face to an infant with a parent.
AREAS = 14_000 * 2.0 ** np.arange(9)
# These are log odds.
WORTH_REFINING, WORTH_KEEPING, PLAUSIBLE, CERTAIN = -3.0, -2.5, 0.0, 4.0
HEAD_CENTRE, HEAD_RADIUS = np.array([0, 10, -85]), 125.0  # mm
SMALLEST_COMPANION = 2.0  # the area that brings an infant within the scorer's reach, per area that suits an adult
SAME_FACE = 45.0  # mm between nose tips


@dataclass(frozen=True, eq=False)
class Sighting:
    pose: Floats  # from the scan to the working frame
    odds: float  # the log odds that it is a face


def search(surface: Surface, finder: Finder) -> list[Sighting]:
    """The plausible faces, likeliest first."""
    found = _search(surface, finder, thorough=False)
    if not found or found[0].odds < CERTAIN:
        found = _distinct(found + _search(surface, finder, thorough=True))
    return found


def _search(surface: Surface, finder: Finder, *, thorough: bool) -> list[Sighting]:
    found: list[Sighting] = []
    for area in AREAS:
        points, normals, to_points = surface.thinned(area)
        known = found[0] if found and found[0].odds > CERTAIN else None
        if known:
            # Only a second face is still to be found, and not on this head.
            offsets = move((known.pose @ np.linalg.inv(to_points)).astype(np.float32), points) - HEAD_CENTRE.astype(
                np.float32
            )
            rest = np.flatnonzero(np.einsum("ij,ij->i", offsets, offsets) > HEAD_RADIUS**2)
            if len(rest) < len(points) / 12:
                break
            points, normals = points.take(rest, axis=0), normals.take(rest, axis=0)
        poses, odds = propose(points, normals, finder.scorer, thorough=thorough)
        poses = poses[odds > WORTH_REFINING - 2 * thorough][: 24 if thorough else 4]
        found = _distinct(found + [Sighting(one.pose @ to_points, one.odds) for one in _follow(points, poses, finder)])
        if known and area >= SMALLEST_COMPANION * surface.area * scale_of(known.pose) ** 2:
            break
    return found


def _follow(points: Floats, poses: Floats, finder: Finder) -> list[Sighting]:
    """Refine rough poses, and keep those that end on a face."""
    odds = np.zeros(len(poses))
    for least in (WORTH_KEEPING, WORTH_KEEPING, PLAUSIBLE):
        if len(poses):
            poses, odds = refine(points, poses, finder.refiner)
            poses, odds = poses[odds > least], odds[odds > least]
    return [Sighting(pose, float(score)) for pose, score in zip(poses, odds, strict=True)]


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    kept: list[Sighting] = []
    for one in sorted(sightings, key=lambda one: -one.odds):
        tip = np.linalg.inv(one.pose)[:3, 3]
        if all(np.linalg.norm(move(other.pose, tip)) > SAME_FACE for other in kept):
            kept.append(one)
    return kept


def polish(surface: Surface, pose: Floats, finder: Finder, steps: int = 2) -> Sighting:
    """The pose refined on points that are thinned at its own scale, so that it depends little on how it was found."""
    # In steps, as any change of the area moves every point.
    area = 2 ** (np.rint(2 * np.log2(surface.area * scale_of(pose) ** 2)) / 2)
    points, _, to_points = surface.thinned(min(area, 2 * AREAS[-1]))
    poses = (pose @ np.linalg.inv(to_points))[None]
    for _ in range(steps):
        poses, odds = refine(points, poses, finder.refiner)
    return Sighting(register(points, poses[0], finder.mask) @ to_points, float(odds[0]))
