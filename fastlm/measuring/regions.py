"""Named regions of the face, as masks over any template's points."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.core.errors import ArgumentError, ModelError, ScanError
from fastlm.core.landmarks import Landmarks
from fastlm.core.scan import Scan
from fastlm.formats.names import other_side
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh, edges_of
from fastlm.geometry.transforms import fit_pose, move
from fastlm.model import Template, load_model
from fastlm_kernels.arrays import Bools, Floats, Ints

_OUTLINES = tomllib.loads(Path(__file__).with_name("regions.toml").read_text("utf-8"))
REGIONS = (*_OUTLINES["midline"], *(f"{stem}_{side}" for stem in _OUTLINES["paired"] for side in "lr"))
# mm in the face frame: the middle of the head. Seen from there, no part of the face hides another.
EYE_POINT = np.array([0.0, 0.0, -125.0])
ON_MEAN_FACE = 0.3  # mm: a template with most of its points this near the shipped one was tied to it
FURTHEST = 15.0  # mm from the shipped mean face: further off lie the ears, the neck and the scalp
VOTES = 2  # rounds in which a point joins the region of most of its neighbours, which mends the edges of the lips

_known: dict[str, dict[str, Bools]] = {}


def region_masks(template: Template | StoredTemplate) -> Mapping[str, Bools]:
    """Each name of REGIONS to a read-only (P,) mask. No two overlap, and one beyond the template's edge is empty."""
    if template.id not in _known:
        masks = _labels(template) == np.arange(len(REGIONS))[:, None]
        masks.flags.writeable = False
        _known[template.id] = dict(zip(REGIONS, masks, strict=True))
    return _known[template.id]


def region_mask(template: Template | StoredTemplate, *names: str) -> Bools:
    """(P,): the points of any of these regions. `cheek` stands for both cheeks."""
    mask, masks = np.zeros(len(template.vertices), bool), region_masks(template)
    for name in names:
        for one in expand_region(name):
            mask |= masks[one]
    if not mask.any():
        raise ArgumentError(f"the template has no point in the region {', '.join(names)}")
    return mask


def expand_region(name: str) -> tuple[str, ...]:
    """The regions that a name stands for: itself, or both of a pair."""
    found = tuple(one for one in REGIONS if one in (name, f"{name}_l", f"{name}_r"))
    if not found:
        raise ArgumentError(f"no region is named {name!r}; there are {', '.join(REGIONS)}")
    return found


def _labels(template: Template | StoredTemplate) -> Ints:
    """(P,): each point's row of REGIONS, or -1."""
    own, vertices = load_model().template, np.asarray(template.vertices, float)
    marks, near = _mean_landmarks(), np.ones(len(vertices), bool)
    if template.id != own.id:
        index = SurfaceIndex(Mesh(own.vertices, own.triangles))
        if index.closest(vertices, ON_MEAN_FACE).found.mean() < 0.5:
            found = _detected(template)
            pose = fit_pose(found.points, marks.points)
            vertices, marks = move(pose, vertices), Landmarks(found.names, move(pose, found.points))
        near = index.closest(vertices, FURTHEST).found
    places, labels = _chart(vertices), np.full(len(vertices), -1)
    for row, name in reversed(list(enumerate(REGIONS))):
        labels[near & _inside(places, _chart(_outline(name, marks)))] = row
    edges = edges_of(template.triangles)[0]
    for _ in range(VOTES):
        votes = 1.5 * (labels[:, None] == np.arange(-1, len(REGIONS)))
        np.add.at(votes, (edges.ravel(), labels[edges[:, ::-1].ravel()] + 1), 1)
        labels = votes.argmax(axis=1) - 1
    if template.mirror is not None:  # so that the two sides of a pair hold the same points
        other = np.array([*(REGIONS.index(other_side(name)) for name in REGIONS), -1])
        right = vertices[:, 0] < vertices[template.mirror, 0]
        labels[right] = other[labels[template.mirror[right]]]
    return labels


@cache
def _mean_landmarks() -> Landmarks:
    model = load_model()
    return Landmarks(model.landmark_set().names, model.landmark_set().on(model.template.vertices))


def _detected(template: Template | StoredTemplate) -> Landmarks:
    from fastlm.detection.pipeline import detect  # only built models need it

    try:
        return detect(Scan(template.vertices, template.triangles.copy(), name="the template")).landmarks
    except ScanError as error:
        raise ModelError(f"regions need a template that shows a whole face ({error})") from None


def _outline(name: str, marks: Landmarks) -> Floats:
    def corners(listed: list[Any], mirrored: bool) -> list[Floats]:
        found = []
        for corner in listed:
            *ends, fraction = (corner, corner, 0) if isinstance(corner, str) else corner
            start, end = (marks[other_side(one) if mirrored else one] for one in ends)
            found.append(start + fraction * (end - start))
        return found

    if listed := _OUTLINES["midline"].get(name):
        return np.array(corners(listed, False) + corners(listed, True)[::-1])
    return np.array(corners(_OUTLINES["paired"][name[:-2]], name.endswith("_r")))


def _chart(points: Floats) -> Floats:
    """(n, 2): longitude and latitude about EYE_POINT."""
    x, y, z = (points - EYE_POINT).T
    return np.column_stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])


def _inside(places: Floats, polygon: Floats) -> Bools:
    """By the parity of the edges that a ray towards +x crosses."""
    (x, y), inside = places.T, np.zeros(len(places), bool)
    for (x0, y0), (x1, y1) in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside
