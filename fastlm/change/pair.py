"""Two scans of one face, brought roughly together by their dense points."""

from dataclasses import dataclass

import numpy as np

from fastlm.change.poses import lengths, robust_pose
from fastlm.change.sites import Sites, blended
from fastlm.core.errors import ComparisonError
from fastlm.core.result import Result
from fastlm.geometry.transforms import fit_pose, move, scale_of
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.move_points import move_points
from fastlm_kernels.normals import vertex_normals

LEAST_SHARED = 0.2  # of the face's area: less than one side of it
CREASE = 0.06  # the shortening of a site's mean normal at which a scanner's blur adds as much error as its noise
DOUBTFUL_ERROR = 12.0  # times the noise of plain skin
BESIDE_HAIR = 0.25  # unseen sites within the wide smoothing: as many as a site has that is 15 mm from their edge
MATCHED_POINTS = 400
TOLERANCES = (3.0, 1.5)  # mm between two detections' points


@dataclass(frozen=True, eq=False)
class Match:
    """How the two sets of dense points fit. A miss is the median distance, in mm, on the half that fits best."""

    pose: Floats  # (4, 4): rigid, from the earlier face frame to the later
    miss: float
    growth: float  # by how much of its size the later face is larger
    scaled_miss: float  # once that is taken away


@dataclass(frozen=True, eq=False)
class Pair:
    """In mm. The earlier face is in its own face frame, and the later one in its."""

    names: str  # what messages call the two
    sites: Sites
    points: Floats  # (P, 3): the earlier dense points, which lie on that scan
    normals: Floats
    later: Floats  # (P, 3): the later dense points, as detection found them by itself
    shared: Bools  # (P,): observed on both
    usable: Floats  # (P,): the area of each shared point, and otherwise 0
    areas: Floats  # (S,): the same for each site
    hairline: Bools  # (S,): beside hair, or beside what may be hair
    doubtful: Bools  # (S,): the same, and the eyes and brows
    quality: Floats  # (S,): a site's precision, over that of plain skin

    @staticmethod
    def of(before: Result, after: Result, sites: Sites, names: str) -> "Pair":
        points, later = (move_points(one.pose, one.dense).astype(np.float32) for one in (before, after))
        normals, shared = vertex_normals(points, sites.triangles), before.observed & after.observed
        usable = sites.areas * shared
        if (part := usable.sum() / sites.areas.sum()) < LEAST_SHARED:
            raise ComparisonError(f"{names}: too little shared surface: only {part:.0%} of the face is seen in both")
        share = sites.means @ shared.astype(np.float32)
        # Hair thins out over the skin, so detection takes its first centimetre or so for skin.
        hairline = sites.hairy & ((sites.wide @ (sites.hairy * (1 - share)) > BESIDE_HAIR) | sites.outer)
        doubtful = hairline | sites.unsteady
        error = np.hypot(1, (1 - lengths(blended(sites.means, normals))) / CREASE) * np.where(
            doubtful, DOUBTFUL_ERROR, 1
        )
        quality = np.square(share / error).astype(np.float32)
        return Pair(
            names, sites, points, normals, later, shared, usable, sites.members @ usable, hairline, doubtful, quality
        )

    def sample(self, allowed: Bools, most: int) -> Ints:
        """Shared points, spread over the allowed sites (S,)."""
        rows = np.flatnonzero(self.shared & allowed[self.sites.owner])
        return rows[:: len(rows) // most + 1]

    def match(self, allowed: Bools) -> Match:
        rows = self.sample(allowed, MATCHED_POINTS)
        points, later = self.points[rows], self.later[rows]
        scaled, weights = robust_pose(points, later, self.usable[rows], TOLERANCES, scaling=True)
        rigid = fit_pose(points, later, weights, scaling=False)
        misses = [float(np.sort(lengths(move(pose, points) - later))[len(rows) // 4]) for pose in (rigid, scaled)]
        return Match(rigid, misses[0], scale_of(scaled) - 1, misses[1])
