"""Two scans of one face, brought roughly together by their dense points."""

from dataclasses import dataclass

import numpy as np

from fastlm.change.sites import Sites
from fastlm.core.errors import ComparisonError
from fastlm.core.result import Result
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.normals import vertex_normals

LEAST_SHARED = 0.2  # of the face's area: less than one side of it
CREASE = 0.06  # the shortening of a site's mean normal at which a scanner's blur adds as much error as its noise
DOUBTFUL_ERROR = 12.0  # times the noise of plain skin
BESIDE_HAIR = 0.25  # unseen sites within the wide smoothing: as many as a site has that is 15 mm from their edge


@dataclass(frozen=True, eq=False)
class Pair:
    """In mm. The earlier face is in its own face frame, and the later one in its."""

    names: str  # what messages call the two
    sites: Sites
    points: Floats  # (P, 3): the earlier dense points, which lie on that scan
    normals: Floats
    later: Floats  # (P, 3): the later dense points, as detection found them by itself
    index: SurfaceIndex  # the later scan
    shared: Bools  # (P,): observed on both
    usable: Floats  # (P,): the area of each shared point, and otherwise 0
    hairline: Bools  # (S,): beside hair, or beside what may be hair
    doubtful: Bools  # (S,): the same, and the eyes and brows
    quality: Floats  # (S,): a site's precision, over that of plain skin

    @staticmethod
    def of(before: Result, after: Result, surface: Mesh, sites: Sites, names: str) -> "Pair":
        """`surface` is the later scan in its face frame."""
        points, later = (move(one.pose, one.dense).astype(np.float32) for one in (before, after))
        normals, shared = vertex_normals(points, sites.triangles), before.observed & after.observed
        if (part := sites.areas @ shared / sites.areas.sum()) < LEAST_SHARED:
            raise ComparisonError(f"{names}: too little shared surface: only {part:.0%} of the face is seen in both")
        share = sites.pooled(shared, sites.areas)
        # Hair thins out over the skin, so detection takes its first centimetre or so for skin.
        hairline = sites.hairy & ((sites.wide @ (sites.hairy * (1 - share)) > BESIDE_HAIR) | sites.outer)
        usable, doubtful = sites.areas * shared, hairline | sites.unsteady
        crease = 1 - np.linalg.norm(sites.pooled(normals, sites.areas), axis=1)
        error = np.hypot(1, crease / CREASE) * np.where(doubtful, DOUBTFUL_ERROR, 1)
        quality = np.square(share / error)
        return Pair(
            names, sites, points, normals, later, SurfaceIndex(surface), shared, usable, hairline, doubtful, quality
        )
