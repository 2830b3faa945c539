"""One scan, from file to result."""

import os
from typing import Any

import numpy as np

from fastlm.assessing.occlusion import occlusion_class
from fastlm.assessing.status import is_faceless, reasons
from fastlm.assessing.uncertainty import MANUAL_RADIUS, doubt, radii, visibility
from fastlm.assistance import assisted_face
from fastlm.batch.threads import single_threaded
from fastlm.finding import Face
from fastlm.finding.face import no_face
from fastlm.fitting.basis import basis_of
from fastlm.fitting.fit import Fit, register
from fastlm.formats import as_scan
from fastlm.guides import Guides
from fastlm.landmarks import Landmarks
from fastlm.locating import locate
from fastlm.model import Anchors, Model, load_model
from fastlm.result import VISIBILITIES, Result
from fastlm.scan import Scan
from fastlm.sfam.stages import sfam_guides
from fastlm.surface.pose import face_pose, move, scale_of
from fastlm.units import parse_units, settle_scale
from fastlm_kernels.arrays import Floats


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
    """
    model = model if isinstance(model, Model) else load_model(model)
    model.check_options(method, landmark_set)
    anchors, stated, scan = model.anchors(landmark_set), parse_units(units), as_scan(scan).rounded()
    with single_threaded():  # on matrices this small, BLAS's threads only get in each other's way
        face, pins = assisted_face(scan, model, anchors, hints, pinned)
        fit = fit_face(face, model, method, pins, scan)
        doubts = doubt(fit, model)
        if hints is None and pins is None and is_faceless(fit, doubts, model):
            raise no_face(scan)
        return result_of(scan, fit, doubts, model, anchors, stated, pins)


def fit_face(
    face: Face, model: Model, method: str = "auto", pins: Guides | None = None, scan: Scan | None = None
) -> Fit:
    """From a pose to dense points. `pins` are in the scan's frame, and the SFAM takes its colours from `scan`."""
    guides = None
    if method == "auto" and model.locator:
        face, guides = locate(face, basis_of(model), model.locator)
    elif method in ("auto", "sfam") and model.sfam:
        guides = sfam_guides(face, model, scan)
    return register(face, model, guides, pins, method)


def result_of(
    scan: Scan,
    fit: Fit,
    doubts: Floats | None,
    model: Model,
    anchors: Anchors,
    stated: float | None,
    pins: Guides | None,
) -> Result:
    dense = move(np.linalg.inv(fit.face.pose), fit.points)
    pose = face_pose(dense, model.template.vertices)
    mm_per_unit, scale_source = settle_scale(scale_of(pose), stated)
    size = mm_per_unit / scale_of(pose)
    pose[:3] *= size

    points, radius = anchors.on(dense), size * radii(fit, doubts, model, anchors)
    states = visibility(fit, anchors)
    manual = pins.anchors.names if pins else ()
    if pins:
        rows = [anchors.names.index(name) for name in manual]
        points[rows], radius[rows], states[rows] = pins.points, MANUAL_RADIUS, 0
    observed = fit.observed
    if model.output:
        dense, observed = model.output.on(dense, size * np.linalg.inv(pose[:3, :3])), model.output.observed(observed)
    return Result(
        landmarks=Landmarks(anchors.names, points),
        dense=dense,
        triangles=model.output_template.triangles.copy(),
        template_id=model.output_template.id,
        observed=observed,
        uncertainty=dict(zip(anchors.names, radius.tolist(), strict=True)),
        visibility={name: VISIBILITIES[state] for name, state in zip(anchors.names, states.tolist(), strict=True)},
        occlusion_class=occlusion_class(fit, model),
        pose=pose,
        mm_per_unit=mm_per_unit,
        scale_source=scale_source,
        reasons=reasons(fit, doubts, model, anchors, manual, size, scale_source),
        notes=scan.notes + (tuple(scan.texture.notes) if scan.texture else ()),
        manual=manual,
    )
