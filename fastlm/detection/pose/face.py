"""The face of a scan, cut out and posed."""

from dataclasses import dataclass

import numpy as np

from fastlm.core.errors import LandmarkError, NoFaceError
from fastlm.core.scan import Scan
from fastlm.detection.pose.sampling import Surface
from fastlm.detection.pose.search import CERTAIN, PLAUSIBLE, polish, search
from fastlm.geometry.mesh import Mesh, crop
from fastlm.geometry.transforms import fit_pose, move
from fastlm.model import PoseEstimator
from fastlm.model.layouts import PoseLayout
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.move_points import move_points

LONGEST_EDGE = 60.0  # mm: a longer one spans a gap or belongs to a backdrop
FEWEST_TRIANGLES = 100
HINT_ERROR = 20.0  # mm: how far a rough point may be from where a face has it
FLATTEST_HINTS = 2.0  # mm: the spread off a line that hints need in order to fix a pose


@dataclass(frozen=True, eq=False)
class Face:
    """The working frame is the face frame, scaled so that this face has the mean face's size."""

    pose: Floats  # (4, 4): from the scan to the working frame
    mesh: Mesh  # the head, in the working frame
    sources: Ints  # each triangle's row in the scan, if that has triangles
    odds: float  # the log odds that this is a face
    rivals: int  # how many other faces the scan seems to hold

    def moved(self, step: Floats) -> "Face":
        mesh = Mesh(move_points(step.astype(np.float32), self.mesh.vertices), self.mesh.triangles)
        return Face(step @ self.pose, mesh, self.sources, self.odds, self.rivals)


def find_face(scan: Scan, estimator: PoseEstimator, hints: tuple[Floats, Floats] | None = None) -> Face:
    """The likeliest face, or the one at hints: rough points (n, 3) in the scan, and the same on the mean face."""
    surface = Surface.of(scan)
    if hints is None:
        found = search(surface, estimator, scan.triangles is None)
        best = polish(found[0].surface, found[0].pose, estimator) if found else None
        if best is None or best.odds < PLAUSIBLE:
            raise no_face(scan)
        pose, rivals = best.pose, sum(other.odds > CERTAIN for other in found[1:])
    else:
        rough = _hinted_pose(*hints, scan.name)
        # Alone, since the head may be too small a part of the scan to get its share of thinned points.
        head = _head(scan, surface, rough, estimator, "the hints lie off the scan: check their frame and unit")[0]
        best, rivals = (
            polish(Surface.of(Scan(head.vertices, head.triangles, name=scan.name)), np.eye(4), estimator, 4),
            0,
        )
        agrees = np.linalg.norm(move(best.pose @ rough, hints[0]) - hints[1], axis=1).max() < HINT_ERROR
        pose = best.pose @ rough if agrees and best.odds > PLAUSIBLE else rough
    mesh, sources = _head(scan, surface, pose, estimator, "it has too few triangles there")
    return Face(pose, mesh, sources, best.odds, rivals)


def no_face(scan: Scan) -> NoFaceError:
    return NoFaceError(f"{scan.name}: no face found; if it has one, give three or more rough points as hints")


def cut_out(vertices: Floats, triangles: Ints, pose: Floats, layout: PoseLayout) -> tuple[Mesh, Ints]:
    """The head of a scan whose pose is known, in the working frame, and each triangle's row in the scan."""
    return crop(vertices, triangles, pose, np.array(layout.head_box, np.float64), LONGEST_EDGE)


def _head(scan: Scan, surface: Surface, pose: Floats, estimator: PoseEstimator, cause: str) -> tuple[Mesh, Ints]:
    mesh, sources = cut_out(surface.vertices, surface.triangles, pose, estimator.layout)
    if len(mesh.triangles) < FEWEST_TRIANGLES:
        raise NoFaceError(f"{scan.name}: no face found: {cause}")
    return mesh, sources


def _hinted_pose(points: Floats, targets: Floats, name: str) -> Floats:
    if len(points) < 3:
        raise LandmarkError(f"{name}: hints need three or more known landmarks, not {len(points)}")
    spreads = [np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) for rows in (points, targets)]
    if spreads[1][1] < FLATTEST_HINTS or not spreads[0][1] > 1e-3 * spreads[0][0]:
        raise LandmarkError(f"{name}: the hints lie on one line; add a point off it")
    return np.linalg.inv(fit_pose(targets, points))
