"""How a face differs from its own mirror image."""

from dataclasses import dataclass

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, compose, fit_pose, move, rotation
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.normals import vertex_normals

FURTHEST_PARTNER = 3.0  # mm: a template's point whose reflection lands further from it has no other side
FITTED_POINTS = 1500  # enough to superimpose the mirror image to a hundredth of a millimetre
FEWEST_PAIRS = 0.1  # of the template's area: with less seen on both sides, there is no telling where the midline is
ROUNDS = 8
OUTLYING = 3.0  # median gaps: a gap this wide counts a quarter, so that a swelling does not tilt the mirror image
SMALLEST_GAP = 0.02  # mm: the floor of that median
SLIDING = 0.01  # the weight of a gap along the skin, where points are placed less surely than across it


@dataclass(frozen=True, eq=False)
class Asymmetry:
    """In the face's own unit. NaN where a point or its partner is not observed."""

    gaps: Floats  # (P,): how far the skin stands out beyond the mirror image; negative where it is sunken
    score: float  # the root mean square of the gaps, over the area
    score_3d: float  # the same of the whole distance to the mirrored partner, along the skin too


class Mirror:
    """A template, prepared for the asymmetry of many faces."""

    def __init__(self, template: StoredTemplate) -> None:
        mesh = Mesh.of(template.vertices, template.triangles)
        corners = mesh.vertices[mesh.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self._triangles = mesh.triangles if normals[:, 2].sum() > 0 else mesh.triangles[:, ::-1].copy()
        self._areas = np.zeros(len(mesh.vertices))
        np.add.at(self._areas, mesh.triangles, np.linalg.norm(normals, axis=1)[:, None])
        self._paired = self._areas > 0
        self._chords = None
        if template.mirror is not None:
            self._partners, self._weights = template.mirror[:, None], np.ones((len(mesh.vertices), 1), np.float32)
            return
        # A point's partner is then wherever its reflection lands on the template.
        index, reflected = SurfaceIndex(mesh), mesh.vertices * FLIP
        for _ in range(ROUNDS):
            closest = index.closest(reflected, FURTHEST_PARTNER)
            if closest.found.any():
                reflected = move(fit_pose(reflected, closest.points, closest.found * 1.0, scaling=False), reflected)
        closest = index.closest(reflected, FURTHEST_PARTNER)
        self._partners, self._weights = mesh.triangles[closest.triangles], closest.weights
        self._paired &= closest.found
        # A flat triangle lies below the skin that it spans, which is no asymmetry of the face.
        across = self._of_partners(vertex_normals(mesh.vertices, self._triangles))
        self._chords = np.einsum("pa,pa->p", reflected - closest.points, across)[:, None].astype(np.float32)

    def asymmetry(self, dense: Floats, observed: Bools) -> Asymmetry:
        """Of dense points (P, 3) in mm, near the origin."""
        used = self._paired & observed & observed[self._partners].all(axis=1)
        if self._areas[used].sum() <= FEWEST_PAIRS * self._areas.sum():
            return Asymmetry(np.full(len(dense), np.nan, np.float32), np.nan, np.nan)
        face = np.array(dense, np.float32, order="C")
        normals = vertex_normals(face, self._triangles)
        image, image_normals = self._of_partners(face), self._of_partners(normals)
        if self._chords is not None:
            image += self._chords * image_normals
        rows = np.flatnonzero(used)
        rows = rows[:: len(rows) // FITTED_POINTS + 1]
        start = fit_pose(image[rows] * FLIP, face[rows], self._areas[rows], scaling=False) @ compose(np.diag(FLIP))
        # Along the mean of the two normals, a point that has slid round a curve shows no gap.
        normals += image_normals @ start[:3, :3].T.astype(np.float32)
        normals /= np.sqrt(np.einsum("pa,pa->p", normals, normals))[:, None] + 1e-12
        pose = _settle(move(start, image[rows]), face[rows], normals[rows], self._areas[rows]) @ start
        offsets = face - move(pose.astype(np.float32), image)
        gaps, shares = np.einsum("pa,pa->p", offsets, normals), used * self._areas / (used @ self._areas)
        whole = np.einsum("pa,pa->p", offsets, offsets)
        return Asymmetry(np.where(used, gaps, np.nan), float(np.sqrt(shares @ gaps**2)), float(np.sqrt(shares @ whole)))

    def _of_partners(self, values: Floats) -> Floats:
        return np.einsum("pc,pca->pa", self._weights, values.take(self._partners, axis=0))


def _settle(image: Floats, face: Floats, normals: Floats, areas: Floats) -> Floats:
    """The small rigid motion that closes the gaps across the skin over most of the face, and ignores the rest."""
    centre = areas @ image / areas.sum()
    arms = image - centre
    slopes, gaps = np.hstack([np.cross(arms, normals), normals]), np.einsum("pa,pa->p", face - image, normals)
    # The image is at its least-squares place, so what any motion costs along the skin is its inertia.
    spread = (arms.T * areas) @ arms / areas.sum()
    inertia = np.eye(6)
    inertia[:3, :3] = np.trace(spread) * np.eye(3) - spread
    motion = np.zeros(6)
    for _ in range(ROUNDS):
        left = np.abs(gaps - slopes @ motion)
        typical = max(np.partition(left, len(left) // 2)[len(left) // 2], SMALLEST_GAP)
        weights = areas / (1 + (left / (OUTLYING * typical)) ** 2) ** 2
        weighted = slopes.T * (weights / weights.sum())
        motion = np.linalg.solve(weighted @ slopes + SLIDING * inertia, weighted @ gaps)
    turn = rotation(motion[:3])
    return compose(turn, motion[3:] + centre - turn @ centre)
