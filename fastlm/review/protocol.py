"""Picking landmarks of one's own on a model's mean face. Each change goes to a draft, and Save makes the model."""

import hashlib
import json
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette

from fastlm.core.errors import ArgumentError, ConflictError, LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.core.shell import quote
from fastlm.core.writing.outputs import Outputs
from fastlm.geometry.transforms import FLIP
from fastlm.model import BarycentricPoints, load_model
from fastlm.model.barycentric import to_barycentric
from fastlm.model.glossary import describe
from fastlm.model.model import SHIPPED
from fastlm.review.app import as_ray, as_vector, make_app
from fastlm.review.surface import mean_surface
from fastlm_kernels.arrays import Floats

MIDLINE = 1.5  # mm: a new point this near the midline is meant to be on it
MIRROR_REACH = 20.0  # mm: the mean of a few faces is not quite symmetric
Points = list[tuple[str, list[float]]]


class Protocol:
    """`path` is the model to start from, or None for the shipped one. It is never changed."""

    def __init__(self, path: Path | None, output: Path, overwrite: bool = False) -> None:
        self.model, self.output = load_model(path), output
        self.draft = output.with_name(f"{output.stem}.draft.json")
        self._outputs = Outputs("review", sources=[path], inputs=[SHIPPED], overwrite=overwrite)
        self._outputs.check(output)
        self._lock = threading.Lock()
        self._read()
        self._outputs.check(self.draft, ours=True)
        self._surface = mean_surface(self.model)

    def app(self) -> Starlette:
        return make_app("protocol.html", [self.open, self.meet, self.keep, self.save], name=self.output.name)

    def open(self) -> dict[str, Any]:
        sets = [
            (title, [(name, point.tolist(), *describe(name)) for name, point in self._places(known).items()])
            for title, known in self.model.landmark_sets.items()
        ]
        return {**self._surface.drawing, "sets": sets, "draft": self._read()}

    def meet(self, origin: Any, direction: Any, midline: bool | None = False) -> dict[str, Any]:
        """The point under the pointer, and its mirror image if it has one. A `midline` of None means: if it is near."""
        point = self._surface.meet(*as_ray(origin, direction))
        if point is None:
            return {"point": None, "mirror": None}
        if midline or (midline is None and abs(point[0]) < MIDLINE):
            return {"point": self._nearest(point * [0, 1, 1]).tolist(), "mirror": None}
        return {"point": point.tolist(), "mirror": self._nearest(point * FLIP).tolist()}

    def keep(self, points: Points, seen: str) -> dict[str, Any]:
        """Replace the draft, unless it is no longer the one that the page has `seen`."""
        with self._lock:
            self._check_seen(seen)
            draft = {"template": self.model.template.id, "points": [(n, p.tolist()) for n, p in _named(points).items()]}
            self._outputs.write(self.draft, json.dumps(draft).encode())
            return self._read()

    def save(self, title: str, seen: str) -> dict[str, Any]:
        """Make the draft the default landmark set of a new model."""
        with self._lock:
            picked, title = _named(self._check_seen(seen)["points"]), str(title).strip() or "custom"
            model = self.model.with_landmarks(picked, title)
            sets = {**model.landmark_sets, title: self._with_inherited(model.landmark_set(), picked)}
            with self._outputs.writing(self.output) as temporary:
                replace(model, landmark_sets=sets).save(temporary)
        return {"output": str(self.output), "next": f"fastlm detect SCANS -o results.h5 --model {quote(self.output)}"}

    def _read(self) -> dict[str, Any]:
        if not self.draft.exists():
            return {"points": [], "revision": ""}
        try:
            content = self.draft.read_bytes()
            draft = json.loads(content)
            template, points = draft["template"], draft["points"]
            _named(points)
        except (OSError, ValueError, KeyError, TypeError, LandmarkError) as error:
            raise ArgumentError(f"{self.draft}: it is no protocol ({error}); choose another output") from None
        if template != self.model.template.id:
            raise ArgumentError(f"{self.draft}: its points are on another model's mean face; choose another output")
        return {"points": points, "revision": hashlib.sha256(content).hexdigest()}

    def _check_seen(self, seen: str) -> dict[str, Any]:
        if (draft := self._read())["revision"] != seen:
            raise ConflictError(f"{self.draft}: it was changed elsewhere meanwhile")
        return draft

    def _places(self, known: BarycentricPoints) -> Landmarks:
        return Landmarks(known.names, known.on(self.model.template.vertices))

    def _nearest(self, point: Floats) -> Floats:
        template = self.model.template
        return to_barycentric(Landmarks(["the point"], [point]), template, MIRROR_REACH).on(template.vertices)[0]

    def _with_inherited(self, tied: BarycentricPoints, picked: Landmarks) -> BarycentricPoints:
        """A landmark that was taken over and not moved keeps its tie: the stomion's is to both lips."""
        vertices, weights = tied.vertices.copy(), tied.weights.copy()
        for known in self.model.landmark_sets.values():
            rows, sources = np.nonzero((picked.points[:, None] == self._places(known).points).all(axis=2))
            vertices[rows], weights[rows] = known.vertices[sources], known.weights[sources]
        return BarycentricPoints(tied.names, vertices, weights)


def _named(points: Points) -> Landmarks:
    names = [name for name, _ in points]
    if not all(isinstance(name, str) and name.strip() and name.isprintable() for name in names):
        raise LandmarkError("each landmark needs a name, on one line")
    return Landmarks(names, [as_vector(point) for _, point in points])
