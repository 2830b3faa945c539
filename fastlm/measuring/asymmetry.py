"""How a face differs from its own mirror image."""

from dataclasses import dataclass

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, compose, fit_pose, move, rotation
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.mirror_image import mean_normals, mirror_gaps, mirror_image
from fastlm_kernels.normals import vertex_normals
from fastlm_kernels.robust_motion import robust_motion

FURTHEST_PARTNER = 3.0  # mm: a template's point whose reflection lands further from it has no other side
FITTED_POINTS = 1500  # enough to superimpose the mirror image to a hundredth of a millimetre
FEWEST_PAIRS = 0.1  # of the template's area: with less seen on both sides, there is no telling where the midline is
ROUNDS = 8
COLOUR_LIMIT = 4.0  # mm: one scale for every face's map, on which ordinary asymmetry is pale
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
        self._chords = np.zeros(len(mesh.vertices), np.float32)
        if template.mirror is not None:
            self._partners: Ints = template.mirror[:, None].astype(np.int32)
            self._weights = np.ones((len(mesh.vertices), 1), np.float32)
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
        across = self._image(mesh.vertices, vertex_normals(mesh.vertices, self._triangles))[1]
        self._chords = np.einsum("pa,pa->p", reflected - closest.points, across).astype(np.float32)

    def asymmetry(self, dense: Floats, observed: Bools) -> Asymmetry:
        """Of dense points (P, 3) in mm, near the origin."""
        used = self._paired & observed & observed.take(self._partners.T).all(axis=0)
        if (seen := used @ self._areas) <= FEWEST_PAIRS * self._areas.sum():
            return Asymmetry(np.full(len(dense), np.nan, np.float32), np.nan, np.nan)
        face = np.array(dense, np.float32, order="C")
        normals = vertex_normals(face, self._triangles)
        image, image_normals = self._image(face, normals)
        rows = np.flatnonzero(used)
        rows = rows[:: len(rows) // FITTED_POINTS + 1]
        # Axis by axis in memory, which NumPy works through several times as fast.
        some_image, some_face = (np.array(one.take(rows, axis=0), np.float64, order="F") for one in (image, face))
        areas = self._areas[rows]
        start = fit_pose(some_image * FLIP, some_face, areas, scaling=False) @ compose(np.diag(FLIP))
        # Along the mean of the two normals, a point that has slid round a curve shows no gap.
        mean_normals(normals, image_normals, start.astype(np.float32))
        pose = _settle(np.asfortranarray(move(start, some_image)), some_face, normals.take(rows, axis=0), areas) @ start
        gaps, whole = both = np.empty((2, len(face)), np.float32)
        mirror_gaps(face, normals, image, pose.astype(np.float32), both)
        shares = used * self._areas / seen
        return Asymmetry(np.where(used, gaps, np.nan), float(np.sqrt(shares @ gaps**2)), float(np.sqrt(shares @ whole)))

    def _image(self, face: Floats, normals: Floats) -> Floats:
        image = np.empty((2, *face.shape), np.float32)
        mirror_image(face, normals, self._partners, self._weights, self._chords, image)
        return image


def _settle(image: Floats, face: Floats, normals: Floats, areas: Floats) -> Floats:
    """The small rigid motion that closes the gaps across the skin over most of the face, and ignores the rest."""
    centre = areas @ image / areas.sum()
    arms = image - centre
    # The image is at its least-squares place, so what any motion costs along the skin is its inertia.
    spread = (arms.T * areas) @ arms / areas.sum()
    inertia = np.eye(6)
    inertia[:3, :3] = np.trace(spread) * np.eye(3) - spread
    arms, offsets, normals = (np.ascontiguousarray(one.T, np.float64) for one in (arms, face - image, normals))
    motion = robust_motion(arms, offsets, normals, areas, SLIDING * inertia, ROUNDS, OUTLYING, SMALLEST_GAP)
    turn = rotation(motion[:3])
    return compose(turn, motion[3:] + centre - turn @ centre)
