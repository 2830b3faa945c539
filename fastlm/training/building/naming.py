"""Carrying the shipped model's landmark names onto a new mean face."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.model import BarycentricPoints, Template, load_model
from fastlm.model.barycentric import FURTHEST_PICK
from fastlm.training.building.corresponding import Correspondence
from fastlm.training.building.tasks import Survey

VOTERS = 200  # scans: the median of so many is good to 0.2 mm
REACH = 15.0  # mm: a landmark that is further from a face's dense points lies outside the crop


def carried_sets(
    template: Template, faces: Mapping[str, Correspondence], surveys: Mapping[str, Survey]
) -> dict[str, BarycentricPoints]:
    """Each landmark at the median of the places where the scans have it. Those outside the mean face are dropped."""
    shipped, votes = load_model().landmark_sets, []
    for scan_id, face in islice(faces.items(), 0, None, -(-len(faces) // VOTERS)):
        points = np.concatenate(list(surveys[scan_id].landmarks.values()))
        closest = SurfaceIndex(Mesh.of(face.points, template.triangles)).closest(points, REACH)
        on_mean = BarycentricPoints((), template.triangles[closest.triangles], closest.weights).on(template.vertices)
        votes.append(np.where(closest.found[:, None], on_mean, points) + points - closest.points)
    index = SurfaceIndex(Mesh(template.vertices, template.triangles))
    places = np.split(np.median(votes, axis=0), np.cumsum([len(barycentric.names) for barycentric in shipped.values()]))
    sets = {}
    for (title, barycentric), points in zip(shipped.items(), places, strict=False):
        closest = index.closest(points, FURTHEST_PICK)
        if closest.found.any():
            every = BarycentricPoints(barycentric.names, template.triangles[closest.triangles], closest.weights)
            sets[title] = every.take(np.flatnonzero(closest.found))
    return sets
