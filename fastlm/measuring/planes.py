"""The Frankfort and mid-sagittal planes, and the frame that they span."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.result import Result
from fastlm.formats.names import match_names
from fastlm.geometry.transforms import compose
from fastlm_kernels.arrays import Floats

Points = Mapping[str, Floats]  # landmark to (..., 3)

FRANKFORT = ("t_l", "t_r", "or_l", "or_r")
# Round the eyes alone: a crooked nose or jaw must not move the plane that judges it, and many scans lack the ears.
MIDSAGITTAL = ("en_l", "en_r", "ex_l", "ex_r", "os_l", "os_r", "or_l", "or_r")


class Plane(NamedTuple):
    """One plane or, with leading axes, many."""

    point: Floats  # (..., 3)
    normal: Floats  # (..., 3), of length 1

    def height(self, points: Floats) -> Floats:
        """The distance of points (..., 3) from the plane, positive on the normal's side."""
        return dot(points - self.point, self.normal)

    def flatten(self, vectors: Floats) -> Floats:
        """Vectors (..., 3) as they look along the normal."""
        return vectors - dot(vectors, self.normal)[..., None] * self.normal


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(dot(vectors, vectors))[..., None]


def through(a: Floats, b: Floats, c: Floats) -> Plane:
    """The normal points to the side from which a, b and c run anticlockwise."""
    return Plane((a + b) / 2, unit(np.cross(b - a, c - a)))


def frankfort(points: Points) -> Plane:
    """Through both tragia and the point between the orbitalia. The normal points up."""
    return through(points["t_l"], points["t_r"], (points["or_l"] + points["or_r"]) / 2)


def midsagittal(points: Points) -> Plane:
    """Midway between the means of the left and right points of MIDSAGITTAL. The normal points to the subject's left."""
    left, right = (sum((points[name] for name in MIDSAGITTAL[side::2]), np.zeros(3)) / 4 for side in (0, 1))
    return Plane((left + right) / 2, unit(left - right))


def coronal(points: Points) -> Plane:
    """Through the point between the tragia, square to the other two. The normal points forwards."""
    level = frankfort(points)
    return Plane(level.point, unit(np.cross(midsagittal(points).normal, level.normal)))


# The landmarks that each named plane rests on.
PLANES = {"frankfort": FRANKFORT, "midsagittal": MIDSAGITTAL, "coronal": (*FRANKFORT, *MIDSAGITTAL)}


def plane_of(plane: str | tuple[str, ...], points: Points) -> Plane:
    """A key of PLANES, or the plane through three landmarks."""
    if isinstance(plane, str):
        return {"frankfort": frankfort, "midsagittal": midsagittal, "coronal": coronal}[plane](points)
    return through(*(points[name] for name in plane))


def frankfort_frame(result: Result) -> Floats:
    """(4, 4): from the scan's frame and units to mm, with the origin between the tragia and the Frankfort plane at y=0.

    As in the face frame, x is to the subject's left, y up and z forwards. A landmark that the scan does not show
    counts where it was inferred.
    """
    points = dict(zip(match_names(result.landmarks.names), result.landmarks.points, strict=True))
    needed = dict.fromkeys(FRANKFORT + MIDSAGITTAL)
    if not points.keys() >= needed.keys():
        from fastlm.model import load_model  # only other landmark sets need it

        if (model := load_model()).template.id == result.template_id:
            points = dict(zip(model.landmark_set().names, model.landmark_set().on(result.dense), strict=True)) | points
    if lacking := [name for name in needed if name not in points or np.isnan(points[name][0])]:
        raise LandmarkError(f"the Frankfort frame needs the landmarks {', '.join(lacking)}")
    with np.errstate(invalid="ignore", divide="ignore"):
        (origin, up), forwards = frankfort(points), coronal(points).normal
    if not np.isfinite(forwards).all():
        raise LandmarkError(f"the landmarks {', '.join(needed)} span no Frankfort frame")
    linear = result.mm_per_unit * np.array([np.cross(up, forwards), up, forwards])
    return compose(linear, -linear @ origin)
