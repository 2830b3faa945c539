"""One scan, from file to result."""

import os
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.core.result import VISIBILITIES, Result
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units, settle_scale
from fastlm.detection.basis import basis_of
from fastlm.detection.constraints import Constraints
from fastlm.detection.pose.face import Face, find_face, no_face
from fastlm.detection.pose.hints import hinted_face
from fastlm.detection.quality.occlusion import occlusion_class
from fastlm.detection.quality.status import is_faceless, reasons
from fastlm.detection.quality.uncertainty import MANUAL_RADIUS, fit_radii, validated_radii, visibility, weigh_features
from fastlm.detection.registration.fit import Fit, UnpinnedFit, finish_fit, fit_template
from fastlm.detection.regression.cascade import regress_landmarks
from fastlm.formats import as_scan
from fastlm.geometry.transforms import face_pose, move, scale_of
from fastlm.model import BarycentricPoints, Model, PoseEstimator, load_model
from fastlm_kernels.arrays import Floats

KEPT_FACES = 2  # the one that the search finds, and one that hints or pins point to


def detect(
    scan: Any,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    method: str = "auto",
    units: str | float | None = None,
    hints: Landmarks | None = None,
    pinned: Landmarks | None = None,
    landmark_set: str | None = None,
) -> Result:
    """Put a model's landmarks and dense points on a scan: a path, a Scan, or a trimesh, PyVista or Open3D object.

    `units` is "mm", "cm", "m", "in" or the mm in one unit. `hints` are three or more rough points that say where the
    face is. `pinned` are landmarks that a person has placed exactly. Both are in the scan's frame.

    `model` is a Model or its path, and by default the shipped one. `method` is "auto", the best that the model has;
    "gilani", the fit of Gilani et al. as published; "dense", a more robust form of it; or "sfam", that of Zhao et al.
    `landmark_set` is one of the model's: "farkas", the default, or "ibug68" in the shipped one.

    Raises ScanError if the scan cannot be read, and NoFaceError if it has no face. A doubtful result is returned, with
    the status "review". Many threads may call this at once.
    """
    model = model if isinstance(model, Model) else load_model(model)
    model.check_options(method, landmark_set)
    stated = parse_units(units)
    return Detector(as_scan(scan), model, method, landmark_set).detect(stated, hints, pinned)


class Detector:
    """One scan. It keeps the pose and the fit that pins leave as they are, so that a moved pin costs only the rest."""

    def __init__(self, scan: Scan, model: Model, method: str, landmark_set: str | None) -> None:
        self.scan, self.model, self.barycentric = scan.rounded(), model, model.landmark_set(landmark_set)
        self._faces: dict[bytes, Face] = {}  # by their hints
        self._unpinned = lru_cache(KEPT_FACES)(partial(fit_unpinned, model=model, method=method, scan=self.scan))

    def detect(self, stated: float | None, hints: Landmarks | None, pinned: Landmarks | None) -> Result:
        """`stated` is the mm in one unit."""
        scan, model, barycentric = self.scan, self.model, self.barycentric
        face, pins = hinted_face(scan, model, barycentric, hints, pinned, self._find_face)
        fit = finish_fit(self._unpinned(face), model, pins)
        uncertainty = weigh_features(fit, model)
        if hints is None and pins is None and is_faceless(fit, uncertainty, model):
            raise no_face(scan)
        return result_of(scan, fit, uncertainty, model, barycentric, stated, pins)

    def _find_face(self, scan: Scan, estimator: PoseEstimator, hints: tuple[Floats, Floats] | None) -> Face:
        key = b"" if hints is None else b"hints" + b"".join(part.tobytes() for part in hints)
        face = self._faces.pop(key, None) or find_face(scan, estimator, hints)
        self._faces = dict([*self._faces.items(), (key, face)][-KEPT_FACES:])
        return face


def fit_unpinned(face: Face, model: Model, method: str = "auto", scan: Scan | None = None) -> UnpinnedFit:
    """From a pose to the template's fit. The SFAM takes its colours from `scan`."""
    constraints = None
    if method == "auto" and model.regressor:
        face, constraints = regress_landmarks(face, basis_of(model), model.regressor)
    elif method in ("auto", "sfam") and model.sfam:
        from fastlm.detection.sfam.stages import sfam_landmarks  # loads SciPy, which the default need not wait for

        constraints = sfam_landmarks(face, model, scan)
    return fit_template(face, model, constraints, method)


def fit_face(
    face: Face, model: Model, method: str = "auto", pins: Constraints | None = None, scan: Scan | None = None
) -> Fit:
    """From a pose to dense points. `pins` are in the scan's frame."""
    return finish_fit(fit_unpinned(face, model, method, scan), model, pins)


def result_of(
    scan: Scan,
    fit: Fit,
    uncertainty: Floats | None,
    model: Model,
    barycentric: BarycentricPoints,
    stated: float | None,
    pins: Constraints | None,
) -> Result:
    dense = move(np.linalg.inv(fit.face.pose), fit.points)
    pose = face_pose(dense, model.template.vertices)
    mm_per_unit, scale_source = settle_scale(scale_of(pose), stated or scan.mm_per_unit)
    size = mm_per_unit / scale_of(pose)
    pose[:3] *= size

    own = fit_radii(fit, uncertainty, model, barycentric)
    points, radius = barycentric.on(dense), size * validated_radii(fit, own, model, barycentric)
    states = visibility(fit, barycentric, own)
    manual = pins.barycentric.names if pins else ()
    if pins:
        rows = [barycentric.names.index(name) for name in manual]
        points[rows], radius[rows], states[rows] = pins.points, MANUAL_RADIUS, 0
    observed = fit.observed
    if model.output:
        dense, observed = model.output.on(dense, size * np.linalg.inv(pose[:3, :3])), model.output.observed(observed)
    return Result(
        landmarks=Landmarks(barycentric.names, points),
        dense=dense,
        triangles=model.output_template.triangles.copy(),
        template_id=model.output_template.id,
        observed=observed,
        uncertainty=dict(zip(barycentric.names, radius.tolist(), strict=True)),
        visibility={name: VISIBILITIES[state] for name, state in zip(barycentric.names, states.tolist(), strict=True)},
        occlusion_class=occlusion_class(fit, model),
        pose=pose,
        mm_per_unit=mm_per_unit,
        scale_source=scale_source,
        reasons=reasons(fit, uncertainty, model, barycentric, manual, size, scale_source) + scan.doubts,
        notes=scan.notes + (tuple(scan.texture.notes) if scan.texture else ()),
        manual=manual,
    )
