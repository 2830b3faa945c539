"""Dense output in a user's template: tying its vertices to the model's own, once, and carrying each fit over."""

from dataclasses import replace
from typing import Any

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm.core.errors import ModelError
from fastlm.core.landmarks import Landmarks
from fastlm.core.scan import Scan
from fastlm.formats import as_scan
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, compose, fit_pose, move
from fastlm.model.model import Model
from fastlm.model.parts import Output, Template
from fastlm_kernels.arrays import Floats, Ints

MOST_VERTICES = 200_000  # finer than any scanner; each result would take 2.4 MB
FURTHEST = 400.0  # mm from the face: beyond the back of a bust
ON_MEAN_FACE = 0.3  # mm: a template this near the mean face throughout was made from it
SMALLEST_PART = 10.0  # mm: unless it is smaller than this, as a whole face in metres is
SURE = 3.0  # mm: the uncertainty that most of the landmarks on a template must be within
MIRROR_ROUNDS = 30


def output_for(model: Model, template: Any, landmarks: Landmarks | None) -> Output:
    """Tie each vertex of a face mesh, in any frame and unit, to the same anatomical place on the model's template."""
    scan, own = _checked(as_scan(template)), model.template
    assert scan.triangles is not None
    on_mean_face = _index(own.vertices, own).closest(scan.vertices, ON_MEAN_FACE).found.all()
    if landmarks is None and on_mean_face and np.ptp(scan.vertices, axis=0).max() > SMALLEST_PART:
        points, fitted = scan.vertices, own.vertices
    else:
        points, fitted = _fitted(replace(model, output=None), scan, landmarks)
    ties = _tie(scan, points, fitted, own)
    mirror = mirror_map(points, scan.triangles)
    if mirror is not None and own.mirror is not None:
        # The fit is never quite symmetric, and its error would be the same false asymmetry on every face.
        places = ties.on(own.vertices)
        ties = _tie(scan, (places + places[mirror] * FLIP) / 2, own.vertices, own)
    named = Template.of(ties.on(own.vertices), scan.triangles, mirror)
    return replace(ties, id=named.id, mirror=named.mirror)


def mirror_map(points: Floats, triangles: Ints) -> Ints | None:
    """Each vertex's partner, if reflection takes the mesh onto itself. The points lie about the face frame."""
    points = points.astype(np.float64)
    tree, image = KDTree(points), move(compose(np.diag(FLIP)), points)
    for _ in range(MIRROR_ROUNDS):
        partners = tree.query(image)[1].astype(np.int32)
        image = move(fit_pose(image, points[partners], scaling=False), image)
    if (partners[partners] != np.arange(len(points))).any():
        return None
    # A quadrilateral may be split either way on the two sides, and its diagonal is a third of these edges.
    pairs = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1) @ [len(points), 1]
    images = np.sort(partners[triangles][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1) @ [len(points), 1]
    return partners if np.isin(images, pairs).mean() > 0.66 else None


def _checked(scan: Scan) -> Scan:
    if scan.triangles is None:
        raise ModelError(f"{scan.name}: a template needs triangles, and this is a point cloud")
    if len(scan.vertices) > MOST_VERTICES:
        raise ModelError(
            f"{scan.name}: it has {len(scan.vertices):,} vertices, and a template at most {MOST_VERTICES:,}"
        )
    if len(missing := np.flatnonzero(~np.isfinite(scan.vertices).all(axis=1))):
        raise ModelError(f"{scan.name}: vertex {missing[0]} has no position, and in a template each needs one")
    return scan


def _fitted(model: Model, scan: Scan, landmarks: Landmarks | None) -> tuple[Floats, Floats]:
    """(the scan's vertices, the model's dense points on it), in the frame and at the size of the mean face."""
    from fastlm.detection.pipeline import detect

    result = detect(scan, model=model, pinned=landmarks)
    # A template is often cut close, and doubt about the landmarks that it lacks does not touch its vertices.
    radii = [result.uncertainty[name] for name, state in result.visibility.items() if state == "seen"]
    if result.reasons and landmarks is None and not (radii and np.median(radii) <= SURE):
        raise ModelError(
            f"{scan.name}: the model cannot be fitted to this template for sure ({'; '.join(result.reasons)}); "
            "give three or more landmarks on it"
        )
    pose = fit_pose(result.dense, model.template.vertices)
    return move(pose, scan.vertices), move(pose, result.dense)


def _index(vertices: Floats, own: Template) -> SurfaceIndex:
    return SurfaceIndex(Mesh.of(vertices, own.triangles))


def _tie(scan: Scan, points: Floats, surface: Floats, own: Template) -> Output:
    """Ties from the scan's vertices, at these points, to the closest points of the own template, on this surface."""
    assert scan.triangles is not None
    index = _index(surface, own)
    closest = index.closest(points, FURTHEST)
    if not closest.found.all():
        raise ModelError(f"{scan.name}: vertex {np.argmin(closest.found)} lies more than {FURTHEST:g} mm from the face")
    offsets = (points - closest.points).astype(np.float32)
    return Output("", scan.triangles.copy(), own.triangles[closest.triangles], closest.weights, offsets)
