"""Carrying the shipped model's landmark names onto a new mean face."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from fastlm.building.corresponding import Correspondence
from fastlm.building.tasks import Survey
from fastlm.model import Anchors, Template, load_model
from fastlm.model.anchoring import FURTHEST_PICK
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.mesh import Mesh

VOTERS = 200  # scans: the median of so many is good to 0.2 mm
REACH = 15.0  # mm: a landmark that is further from a face's dense points lies outside the crop


def carried_sets(
    template: Template, faces: Mapping[str, Correspondence], surveys: Mapping[str, Survey]
) -> dict[str, Anchors]:
    """Each landmark at the median of the places where the scans have it. Those outside the mean face are dropped."""
    shipped, votes = load_model().landmark_sets, []
    for scan_id, face in islice(faces.items(), 0, None, -(-len(faces) // VOTERS)):
        points = np.concatenate(list(surveys[scan_id].landmarks.values()))
        closest = SurfaceIndex(Mesh.of(face.points, template.triangles)).closest(points, REACH)
        on_mean = Anchors((), template.triangles[closest.triangles], closest.weights).on(template.vertices)
        votes.append(np.where(closest.found[:, None], on_mean, points) + points - closest.points)
    index = SurfaceIndex(Mesh(template.vertices, template.triangles))
    places = np.split(np.median(votes, axis=0), np.cumsum([len(anchors.names) for anchors in shipped.values()]))
    sets = {}
    for (title, anchors), points in zip(shipped.items(), places, strict=False):
        closest = index.closest(points, FURTHEST_PICK)
        if closest.found.any():
            every = Anchors(anchors.names, template.triangles[closest.triangles], closest.weights)
            sets[title] = every.take(np.flatnonzero(closest.found))
    return sets
