"""What the page may ask of a results file. Each act names the version of the scan that the person has `seen`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette

from fastlm.batch.editing import Editor
from fastlm.batch.store.work import Work
from fastlm.batch.views import ScanView
from fastlm.core.errors import ArgumentError, ConflictError
from fastlm.model.glossary import describe
from fastlm.review.app import Values, as_vector, make_app
from fastlm.review.bookmark import Bookmark
from fastlm.review.queue import Queue
from fastlm.review.showing import Scope, Surfaces
from fastlm.review.states import fit_of, state_of
from fastlm.review.surface import mean_surface
from fastlm_kernels.arrays import Floats

# The three clicks that find a face. A model without these names gives those that lie nearest to the places, in mm.
HINTS = {
    "ex_r": ("the outer corner of the subject's right eye", (-45, 33, -40)),
    "ex_l": ("the outer corner of the subject's left eye", (45, 33, -40)),
    "prn": ("the tip of the nose", (0, 0, 0)),
}


class Study:
    """`bookmarks` is a folder of the user's own."""

    def __init__(self, editor: Editor, bookmarks: Path) -> None:
        self._editor, self._surfaces, self._queue = editor, Surfaces(editor), Queue()
        self._bookmark, self._setup = Bookmark(bookmarks, editor.path), editor.setup
        self._works: dict[tuple[str, str], Work] = {}  # by id and version, for undoing
        with editor.reading() as results:
            self._template = results.template.vertices

    def app(self) -> Starlette:
        reading = self.open, self.mean, self.queue, self.state, self._surfaces.drawing, self._surfaces.image
        trying = self.visit, self.prepare, self.meet, self.preview
        acts = self.accept, self.exclude, self.undecide, self.place, self.hide, self.withdraw, self.hint, self.scale
        return make_app("study.html", [*reading, *trying, *acts, self.restore], name=self._editor.path.name)

    def open(self) -> Values:
        places = self._places()
        with self._editor.reading() as results:
            return {
                "landmarks": [(name, *describe(name)) for name in results.landmark_names],
                "triangles": results.template.triangles.astype(np.int32),
                "places": [(name, point.tolist()) for name, point in places.items()],
                "hints": _hints(places),
                "place": self._bookmark.read(results),
            }

    def mean(self) -> Values:
        if self._setup is None:
            raise ArgumentError("the model is not at hand")
        return mean_surface(self._setup.model).drawing

    def queue(self, since: int) -> Values:
        with self._editor.reading() as results:
            return self._queue.changes(results, since)

    def state(self, id: str) -> Values:
        return self._told(self._editor.view(id))

    def visit(self, id: str, filter: str) -> Values:
        self._bookmark.write(id, self._editor.view(id).source.sha256, filter)
        return {}

    def prepare(self, id: str) -> Values:
        self._editor.prepare(id)
        return {}

    def meet(self, scope: Scope, ray: dict[str, Any]) -> Values:
        return {"point": self._surfaces.meet(scope, ray).tolist()}

    def preview(self, name: str, scope: Scope, ray: dict[str, Any]) -> Values:
        result = self._editor.preview(scope["id"], name, self._surfaces.meet(scope, ray))
        return fit_of(result, self._editor.view(scope["id"]).hidden, self._template)

    def accept(self, id: str, seen: str, note: str) -> Values:
        return self._told(self._editor.accept(id, note, seen=seen))

    def exclude(self, id: str, seen: str, note: str) -> Values:
        return self._told(self._editor.exclude(id, note, seen=seen))

    def undecide(self, id: str, seen: str) -> Values:
        return self._told(self._editor.undecide(id, seen=seen))

    def place(self, id: str, seen: str, name: str, scope: Scope, ray: dict[str, Any]) -> Values:
        return self._told(self._editor.place(id, name, self._surfaces.meet({**scope, "id": id}, ray), seen=seen))

    def hide(self, id: str, seen: str, name: str) -> Values:
        return self._told(self._editor.hide(id, name, seen=seen))

    def withdraw(self, id: str, seen: str, name: str) -> Values:
        return self._told(self._editor.withdraw(id, name, seen=seen))

    def hint(self, id: str, seen: str, points: dict[str, Any] | None) -> Values:
        hints = {name: as_vector(point) for name, point in (points or {}).items()}
        return self._told(self._editor.hint(id, hints, seen=seen))

    def scale(self, id: str, seen: str, units: float | None) -> Values:
        return self._told(self._editor.state_scale(id, units, seen=seen))

    def restore(self, id: str, seen: str, to: str) -> Values:
        """Return to the work of a version that this server has told of."""
        if (id, to) not in self._works:
            raise ConflictError(f"{id}: that step is no longer known")
        return self._told(self._editor.restore(id, self._works[id, to], seen=seen))

    def _told(self, view: ScanView) -> Values:
        self._works[view.id, view.version] = view.work
        return state_of(view, self._template)

    def _places(self) -> dict[str, Floats]:
        """Every landmark of the model, on its mean face. Where two sets share a name, that of the results holds."""
        if (setup := self._setup) is None:
            return {}
        sets = *setup.model.landmark_sets.values(), setup.model.landmark_set(setup.landmark_set)
        mean = setup.model.template.vertices
        return {name: point for known in sets for name, point in zip(known.names, known.on(mean), strict=True)}


def _hints(places: Mapping[str, Floats]) -> list[tuple[str, str]]:
    """Each click's landmark, and what to call it."""
    if len(places) < len(HINTS):
        return []
    chosen: dict[str, str] = {}
    for name, (prompt, place) in HINTS.items():
        others = {other: np.linalg.norm(point - place) for other, point in places.items() if other not in chosen}
        if name not in others:
            name = min(others, key=others.__getitem__)
            prompt = f"{describe(name)[0] or name}, as on the small face"
        chosen[name] = prompt
    return [*chosen.items()]
