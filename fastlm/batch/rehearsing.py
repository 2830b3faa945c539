"""A first run on two cores: while it compiles the search for the face, another process compiles what follows."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fastlm.batch.fitting import Setup
from fastlm.core.scan import Scan
from fastlm.parallel.processes import Processes

if TYPE_CHECKING:
    from fastlm.model import Model


class Rehearsal:
    """An `on_compile` that starts that process, and passes the news on. Nothing waits for it, or fails with it."""

    def __init__(self, setup: Setup, on_compile: Callable[[], None] | None) -> None:
        self._setup, self._on_compile = setup, on_compile
        self._first = threading.Lock()
        self._process = Processes(1)

    def __call__(self) -> None:
        if self._first.acquire(blocking=False):
            self._process.share(self._setup.model)
            self._process.submit(rehearse, self._setup.method)
        if self._on_compile:
            self._on_compile()

    def close(self) -> None:
        self._process.close()


def rehearse(model: "Model", method: str) -> None:
    """Fit the mean face, whose pose is known. What counts is the compiled code that this leaves in the cache."""
    from fastlm.detection.pipeline import fit_face, result_of
    from fastlm.detection.pose.face import Face
    from fastlm.detection.quality.uncertainty import weigh_features
    from fastlm.geometry.mesh import Mesh
    from fastlm_kernels.jit import is_stored
    from fastlm_kernels.move_points import move_points

    if is_stored(move_points):
        mesh = Mesh.of(model.template.vertices, model.template.triangles)
        scan = Scan(mesh.vertices, mesh.triangles)
        face = Face(np.eye(4), mesh, np.arange(len(mesh.triangles), dtype=np.int32), np.inf, 0)
        fit = fit_face(face, model, method, scan=scan)
        result_of(scan, fit, weigh_features(fit, model), model, model.landmark_set(), None, None)
