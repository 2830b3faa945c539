"""What each stage's weights depend on: views, patch sizes and boxes. Lengths are mm in the working frame.

A model stores its own. The defaults here are what a newly trained stage gets, so editing one spoils no saved model.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from fastlm.geometry.view import View

MOST_PIXELS = 1024  # along a side of a view
MOST_RING = 90  # mm: the pose estimator's kernel gathers no further


@dataclass(frozen=True)
class Layout:
    """Numbers, views, and tuples of either."""

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Raises ValueError, TypeError or KeyError for what would mislead a kernel."""
        stored = json.loads(text, object_hook=_view_or_mapping, parse_constant=int)  # which refuses NaN
        layout = cls(**{field.name: _frozen(stored[field.name]) for field in fields(cls)})
        if not all(layout._rules()):
            raise ValueError("a size is out of range")
        return layout

    def _rules(self) -> Iterator[bool]:
        yield True


@dataclass(frozen=True)
class PoseLayout(Layout):
    head_box: tuple[tuple[float, ...], ...] = ((-112, -135, -155), (112, 128, 60))  # room for any face and pose
    spacing: float = 6  # between the thinned points: a nose has a few dozen
    sectors: int = 16  # of the polar map round a possible nose tip
    rings: tuple[float, ...] = (15, 27, 39, 52, 66, 82)  # each one's outer radius
    mask: View = View(0, 0, (0, 0, 0), (49, 41), 4)  # every other pixel is one of the refiner's
    beside: float = -75  # the depth that a portrait is compared with beside the mean face
    units: tuple[float, ...] = (0.15, 0.15, 0.15, 8, 8, 8, 0.12)  # of a correction: radians, mm, and log scale
    pivot: tuple[float, ...] = (0, 5, -35)  # the middle of the face, about which a turn and a shift are least confused

    def _rules(self) -> Iterator[bool]:
        yield np.shape(self.head_box) == (2, 3) and len(self.units) == 7 and len(self.pivot) == 3
        yield self.spacing >= 1 and 0 < self.sectors * len(self.rings) < 256 and max(self.rings) <= MOST_RING


@dataclass(frozen=True)
class RegressionLayout(Layout):
    # From the front, the left, the right and below.
    views: tuple[View, ...] = (
        View(0, 0, (0, 2, 0), (196, 172), 1.2),
        View(55, 0, (0, 2, -82), (196, 172), 1.2),
        View(-55, 0, (0, 2, -82), (196, 172), 1.2),
        View(0, -40, (0, -15, -50), (196, 172), 1.2),
    )
    mirrored_views: tuple[int, ...] = (0, 2, 1, 3)
    patch_views: tuple[int, ...] = (0, 0, 1)  # two patches in a regressor's first view, and one in its second
    # These are for the coarse and the fine level.
    steps: tuple[tuple[float, ...], ...] = ((3.6, 9, 5.5), (1.5, 4.2, 2.4))  # each patch's cell
    jitters: tuple[float, ...] = (4.5, 1.6)  # along each axis: how far off a regressor starts, and its outputs' unit
    occlusion_weights: tuple[float, ...] = (0.53, 0.33)  # of their log odds, by logistic regression on simulated scans
    occlusion_bias: float = 0.33
    surface_noise: float = 0.35  # a gap's standard deviation in the fit that follows, which the correction depends on

    def _rules(self) -> Iterator[bool]:
        yield len({(view.shape, view.pixel) for view in self.views}) == 1
        yield sorted(self.mirrored_views) == list(range(len(self.views))) and set(self.patch_views) <= {0, 1}
        yield np.shape(self.steps) == (2, len(self.patch_views)) and np.min(self.steps) > 0
        yield len(self.jitters) == len(self.occlusion_weights) == 2 and self.surface_noise > 0


@dataclass(frozen=True)
class CalibrationLayout(Layout):
    # Added to the features, below which they are noise: mm, standard deviations, mm, a share and probabilities.
    floors: tuple[float, ...] = (0.1, 0.5, 0.2, 0.1, 0.05, 0.05)
    blind: float = (
        7  # the uncertainty of a regressor that sees nothing. More says only that it is covered, a feature too.
    )


@dataclass(frozen=True)
class SfamLayout(Layout):
    view: View = View(0, 0, (0, 0, 0), (221, 171), 1)  # a pixel to a mm, with a node at the origin
    patch: int = 15  # nodes along a side of the grid round a landmark
    relief: float = 14  # beyond this from a landmark's depth lie the neck, the background or the inside of the mouth


@dataclass(frozen=True)
class RegionsLayout(Layout):
    view: View = SfamLayout.view
    patch: int = SfamLayout.patch
    side: int = 50
    stride: int = 3  # windows 1 mm apart are nearly the same, and would cost nine times as much
    relief: float = 45  # a region is wide, and holds the nose or a hand
    bins: int = 50
    crowding: float = 3  # bin edges are 1 - 2 t^crowding, for even steps of t
    neighbourhood: float = 14  # the standard deviation of the weights that pool points round a region's centre
    heights: tuple[float, ...] = (2, 4, 8, 16)  # in front of the fit: from a thin frame to a hand
    pooled_spacing: float = 3  # close enough to meet a spectacle frame

    def _rules(self) -> Iterator[bool]:
        yield 0 < self.patch <= self.side <= MOST_PIXELS and self.stride >= 1 and self.bins >= 1


def _frozen(value: Any) -> Any:
    if isinstance(value, str | dict | None):
        raise TypeError(f"{value!r} is no number")
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _view_or_mapping(stored: dict[str, Any]) -> Any:
    if "yaw" not in stored:
        return stored
    view = View(**{name: _frozen(value) for name, value in stored.items()})
    if not (view.pixel > 0 and len(view.centre) == 3 and [2 < side <= MOST_PIXELS for side in view.shape] == [1, 1]):
        raise ValueError("a view is out of range")
    return view
