"""The surfaces of a study's scans. A page names one by its scope: the scan's id, a pose, and whether it is whole."""

from functools import lru_cache
from typing import Any

import numpy as np

from fastlm.batch.editing import Editor
from fastlm.core.errors import ArgumentError, ScanError
from fastlm.core.scan import Scan
from fastlm.geometry.mesh import EVERYWHERE
from fastlm.geometry.transforms import compose
from fastlm.review.app import as_ray, as_vector
from fastlm.review.surface import Surface
from fastlm_kernels.arrays import Floats

# mm from the mean face's nose tip: the head with its hair and some neck. What lies further out would only hide it.
HEAD = np.array([[-125.0, -150, -230], [125, 160, 90]])
RADIUS = 100.0  # a scan with no face is scaled as if half of it lay within so many mm of its middle, like a head
SAMPLED = 2000  # vertices, to find that middle
KEPT_SURFACES = 4  # the last, the present, the present one whole, and the next
Scope = dict[str, Any]


class Surfaces:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._made = editor, lru_cache(KEPT_SURFACES)(_surface)

    def drawing(self, scope: Scope) -> dict[str, Any]:
        """If the scan's file has changed or gone, its dense points stand in for it."""
        try:
            return self._of(scope).drawing
        except ScanError as error:
            if (result := self._editor.view(scope["id"]).result) is None:
                raise
            stand_in = _surface(Scan(result.dense, result.triangles), _pose_of(scope), True)
            return {**stand_in.drawing, "absent": str(error)}

    def image(self, scope: Scope, number: int) -> bytes:
        return self._of(scope).image(number)

    def meet(self, scope: Scope, ray: dict[str, Any]) -> Floats:
        if (point := self._of(scope).meet(*as_ray(ray["origin"], ray["direction"]))) is None:
            raise ArgumentError("That is off the scan, so nothing was changed.")
        return point

    def _of(self, scope: Scope) -> Surface:
        return self._made(self._editor.scan(scope["id"]), _pose_of(scope), bool(scope["whole"]))


def _pose_of(scope: Scope) -> tuple[float, ...] | None:
    return None if scope["pose"] is None else tuple(as_vector(scope["pose"], 12, "a pose").tolist())


def _surface(scan: Scan, pose: tuple[float, ...] | None, whole: bool) -> Surface:
    if pose is None:
        return Surface(scan, _centring(scan))
    return Surface(scan, np.reshape([*pose, 0, 0, 0, 1], (4, 4)), EVERYWHERE if whole else HEAD)


def _centring(scan: Scan) -> Floats:
    points = scan.vertices[:: len(scan.vertices) // SAMPLED + 1]
    points = np.unique(points[np.isfinite(points).all(axis=1)], axis=0)  # a depth frame's empty pixels are all one
    if len(points) < 2:
        return np.eye(4)
    middle = np.median(points, axis=0)
    scale = RADIUS / np.median(np.linalg.norm(points - middle, axis=1))
    return compose(scale * np.eye(3), -scale * middle)
