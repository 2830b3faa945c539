"""The model that users hold."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import Landmarks
from fastlm.core.scan import Scan
from fastlm.model import storage
from fastlm.model.features import Classifier, Sfam
from fastlm.model.parts import (
    BarycentricPoints,
    Calibration,
    LandmarkRegressor,
    Output,
    PoseEstimator,
    ShapeModel,
    Template,
    Validation,
)
from fastlm.model.subsets import subsets_of
from fastlm_schema.model import ADDED_IN_2

SHIPPED = Path(__file__).parents[1] / "data" / "model.h5"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A template and its stages. It holds nothing about any one person, and never changes."""

    template: Template
    shape: ShapeModel
    landmark_sets: Mapping[str, BarycentricPoints]  #: the first is the default
    pose_estimator: PoseEstimator
    regressor: LandmarkRegressor | None = None
    calibration: Calibration | None = None
    sfam: Sfam | None = None
    classifier: Classifier | None = None
    output: Output | None = None
    validation: Validation | None = None

    @property
    def methods(self) -> tuple[str, ...]:
        """What `detect` takes as `method` with this model."""
        return ("auto", "dense", "gilani", *["sfam"] * bool(self.sfam))

    @cached_property
    def output_template(self) -> Template:
        """The template whose rows results follow: the model's own, unless `with_template` gave it another."""
        if self.output is None:
            return self.template
        return Template(
            self.output.id, self.output.on(self.template.vertices), self.output.triangles, self.output.mirror
        )

    @property
    def mean_face(self) -> Scan:
        """The template of the results, in mm, in the face frame."""
        return Scan(self.output_template.vertices, self.output_template.triangles.copy(), name="mean face")

    @cached_property
    def digest(self) -> str:
        """A SHA-256 hash of the contents, the same before and after saving."""
        digest = hashlib.sha256()
        for path, array in sorted(storage.flatten(self).items()):
            if path not in ADDED_IN_2 or array.item() != ADDED_IN_2[path]:  # so that results still know their model
                digest.update(f"{path}{array.shape}".encode())
                digest.update(repr(array.tolist()).encode() if array.dtype == object else array.ravel().data)
        return digest.hexdigest()

    @cached_property
    def all_landmark_sets(self) -> Mapping[str, BarycentricPoints]:
        """The stored sets, and then those that are taken from them, such as "eeg"."""
        return {**self.landmark_sets, **subsets_of(self.landmark_sets)}

    def landmark_set(self, name: str | None = None) -> BarycentricPoints:
        """A landmark set by name, or the default one."""
        name = next(iter(self.landmark_sets)) if name is None else name
        sets = self.landmark_sets if name in self.landmark_sets else self.all_landmark_sets
        if name not in sets:
            raise ArgumentError(f"this model has no landmark set {name!r}; it has {', '.join(sets)}")
        return sets[name]

    def check_options(self, method: str, landmark_set: str | None) -> None:
        """Raise ArgumentError unless the model has both."""
        if method not in self.methods:
            raise ArgumentError(f"this model has no method {method!r}; it has {', '.join(self.methods)}")
        self.landmark_set(landmark_set)

    def with_landmarks(self, landmarks: Landmarks, name: str = "custom") -> "Model":
        """A model whose default landmarks are these points, picked on `mean_face`. Its other sets remain."""
        from fastlm.model.barycentric import to_barycentric

        others = {other: barycentric for other, barycentric in self.landmark_sets.items() if other != name}
        return replace(self, landmark_sets={name: to_barycentric(landmarks, self.template), **others})

    def with_template(self, template: Any, landmarks: Landmarks | None = None) -> "Model":
        """A model whose dense points are the vertices of this face mesh, a Scan or a path, in their order.

        `landmarks`, placed on that mesh, hold the fit to it.
        """
        from fastlm.detection.retemplating import output_for

        return replace(self, output=output_for(self, template, landmarks))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one HDF5 file, for `load_model`."""
        storage.write(storage.flatten(self), path)

    def __reduce__(self) -> tuple[object, ...]:
        # Only what is stored travels, not what has been worked out from it.
        return _assemble, (storage.flatten(self),)

    def __repr__(self) -> str:
        count = len(self.output_template.vertices)
        return f"<Model: {count} dense points, landmark sets {', '.join(self.landmark_sets)}>"


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """Read a model file. With no path, the shipped model."""
    return _shipped() if path is None else _assemble(storage.read(path))


@cache
def _shipped() -> Model:
    return load_model(SHIPPED)


def _assemble(arrays: storage.Arrays) -> Model:
    return storage.assemble(Model, arrays)
