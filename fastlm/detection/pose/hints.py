"""A person's help: rough hints that say where the face is, and exact pins that the fit must pass through."""

from collections.abc import Callable

import numpy as np

from fastlm.core.errors import LandmarkError, NoFaceError
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.core.scan import Scan
from fastlm.detection.constraints import Constraints
from fastlm.detection.pose.face import Face, find_face
from fastlm.formats import match_names
from fastlm.formats.landmarks.missing import without_codes, without_false_origin
from fastlm.geometry.transforms import move, scale_of
from fastlm.model import BarycentricPoints, Model
from fastlm_kernels.arrays import Floats

PIN_DEVIATION = 0.02  # mm
WRONG_FACE = 30.0  # mm: pins that are mostly further than this from their places lie on another face


def hinted_face(
    scan: Scan,
    model: Model,
    barycentric: BarycentricPoints,
    hints: Landmarks | None,
    pinned: Landmarks | None,
    find: Callable[..., Face] = find_face,
) -> tuple[Face, Constraints | None]:
    """The face, and the pins as constraints in the scan's frame. `find` may be a `find_face` that remembers."""
    rough = None if hints is None else _hinted(_as_landmarks(hints, "hints", scan), model, barycentric)
    pinned = None if pinned is None else _as_landmarks(pinned, "pinned", scan, barycentric.names)
    if not pinned:
        return find(scan, model.pose_estimator, rough), None
    names = match_names(pinned.names, barycentric.names)
    for name in names:
        if name not in barycentric.names:
            raise LandmarkError(f"{scan.name}: {unknown_name(name, barycentric.names)}")
    held = barycentric.take([barycentric.names.index(name) for name in names])
    places = held.on(model.template.vertices)
    try:
        face = find(scan, model.pose_estimator, rough)
        astray = np.median(np.linalg.norm(move(face.pose, pinned.points) - places, axis=1)) > WRONG_FACE
    except NoFaceError:
        if len(pinned) < 3:
            raise
        astray = True
    if astray and len(pinned) >= 3:
        face = find(scan, model.pose_estimator, (pinned.points, places))
    low, high = model.pose_estimator.layout.head_box
    for name, point in zip(names, move(face.pose, pinned.points), strict=True):
        if (point < low).any() or (point > high).any():
            raise LandmarkError(f"{scan.name}: the corrected {name} lies off the head; check its frame and unit")
    return face, Constraints.at(held, pinned.points, PIN_DEVIATION / scale_of(face.pose))


def _as_landmarks(given: object, what: str, scan: Scan, known: tuple[str, ...] = ()) -> Landmarks:
    """A mapping from name to point, less its missing points."""
    if not hasattr(given, "items"):
        raise LandmarkError(f"{scan.name}: {what} must be Landmarks, or a mapping from name to point")
    pairs = list(given.items())
    marks = Landmarks([name for name, _ in pairs], [point for _, point in pairs])
    marks = without_false_origin(without_codes(marks), scan, known)
    kept = ~np.isnan(marks.points[:, 0])
    return Landmarks(np.array(marks.names, object)[kept], marks.points[kept])


def _hinted(hints: Landmarks, model: Model, barycentric: BarycentricPoints) -> tuple[Floats, Floats]:
    """The hints whose names any of the model's sets has, and their places on the mean face."""
    places: dict[str, Floats] = {}
    for known in (*model.landmark_sets.values(), barycentric):
        places |= zip(known.names, known.on(model.template.vertices), strict=True)
    names = match_names(hints.names, places)
    rows = [row for row, name in enumerate(names) if name in places]
    return hints.points[rows], np.array([places[names[row]] for row in rows])
