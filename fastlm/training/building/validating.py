"""A built model's radius. No scan has labels, so the shipped model's landmarks stand in for a second rater's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fastlm.detection.pipeline import fit_face
from fastlm.detection.quality.uncertainty import is_seen
from fastlm.model import Model, ShapeModel, load_model
from fastlm.training.building.corresponding import Correspondence
from fastlm.training.building.group import Group
from fastlm.training.building.statistics import shape_modes
from fastlm.training.building.tasks import Job, face_of
from fastlm.training.radii import with_radii
from fastlm_kernels.arrays import Bools, Floats

FOLDS, MOST_HELD = 3, 36  # scans in all, which give each landmark's radius to about a tenth
REFERENCE_ERROR = 1.0  # mm: the shipped model stands in for the truth, and has about this error of its own
MOST_KEPT = 200  # the scans that a fold learns from; more would change its errors little


def validated(model: Model, faces: Mapping[str, Correspondence], group: Group) -> Model:
    """The model with a radius from fits to scans that were left out of its modes."""
    ids = list(faces)
    held = ids[:: -(-len(ids) // MOST_HELD)]
    trials: list[tuple[Floats, Bools]] = []
    for part in [held] if len(ids) >= FOLDS * len(held) else [held[fold::FOLDS] for fold in range(FOLDS)]:
        others = [faces[scan_id] for scan_id in ids if scan_id not in part]
        shape = ShapeModel.of(shape_modes(others[:: -(-len(others) // MOST_KEPT)], model.template.vertices))
        trials += group.run(_trial, part, replace(model, shape=shape), final=False).values()
    errors, seen = map(np.array, zip(*trials, strict=True))
    errors = np.hypot(errors, REFERENCE_ERROR)
    return with_radii(model, model.landmark_set(), dict.fromkeys(("auto", "dense"), errors), seen, {})


def _trial(model: Model, job: Job) -> tuple[Floats, Bools]:
    assert job.survey is not None
    fit, (title, ours) = fit_face(face_of(job), model), next(iter(model.landmark_sets.items()))
    theirs = dict(zip(load_model().landmark_set(title).names, job.survey.landmarks[title], strict=True))
    return np.linalg.norm(ours.on(fit.points) - [theirs[name] for name in ours.names], axis=1), is_seen(fit, ours)
