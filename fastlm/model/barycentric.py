"""Tying points to a template."""

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.model.parts import BarycentricPoints, Template

# mm. A pick is on the surface, or in the slit between the lips; a point further off belongs to another face or frame.
FURTHEST_PICK = 3.0


def to_barycentric(landmarks: Landmarks, template: Template, reach: float = FURTHEST_PICK) -> BarycentricPoints:
    """The template's closest points to the landmarks. One that is missing or out of reach is an error."""
    if not isinstance(landmarks, Landmarks) or not landmarks:
        raise LandmarkError("give at least one landmark, as fastlm.Landmarks")
    missing = [name for name, point in landmarks.items() if np.isnan(point[0])]
    if missing:
        raise LandmarkError(f"no position is given for {', '.join(missing)}")
    closest = SurfaceIndex(Mesh(template.vertices, template.triangles)).closest(landmarks.points, reach)
    if not closest.found.all():
        far = [
            f"{name} ({np.linalg.norm(template.vertices - point, axis=1).min():.0f} mm)"
            for (name, point), found in zip(landmarks.items(), closest.found, strict=True)
            if not found
        ]
        raise LandmarkError(f"too far from the mean face: {', '.join(far)}; pick points on the model's own mean face")
    return BarycentricPoints(landmarks.names, template.triangles[closest.triangles], closest.weights)
