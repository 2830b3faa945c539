"""What a results file holds beside the results."""

import json
from dataclasses import dataclass

from fastlm.core.landmarks import Landmarks
from fastlm_kernels.arrays import Floats, Ints

TRACKED = "track"  # the method of a file whose scans are frames, each fitted from the one before


@dataclass(frozen=True, eq=False)
class StoredTemplate:
    """The mesh whose rows the dense points follow."""

    id: str
    vertices: Floats  # (P, 3) in the face frame, in mm
    triangles: Ints  # (T, 3)
    mirror: Ints | None = None  # (P,): each point's partner on the other side


@dataclass(frozen=True, eq=False)
class Header:
    """What all the results of one file share. `fastlm_schema.results.ATTRIBUTES` gives the meanings."""

    landmark_names: tuple[str, ...]
    template: StoredTemplate
    model_digest: str = ""
    model_path: str = ""
    method: str = "auto"
    landmark_set: str = ""
    root: str = ""


@dataclass(frozen=True, slots=True)
class Source:
    """What one result or failure was made from. `fastlm_schema.results.SOURCE` gives the meanings."""

    path: str = ""
    sha256: str = ""
    textures: str = ""
    stamp: str = ""
    units: str = ""
    hints: str = ""
    pinned: str = ""
    fastlm_version: str = ""
    surface: str = ""
    outdated: str = ""
    hidden: str = ""


@dataclass(frozen=True)
class Correction:
    """Landmarks that a person placed, and the hash of the scan on which the last was placed."""

    sha256: str
    landmarks: Landmarks


def landmarks_to_text(landmarks: Landmarks | None) -> str:
    """JSON that is equal for equal points, whatever their order. Missing points are left out."""
    placed = {name: point.tolist() for name, point in (landmarks or {}).items() if point[0] == point[0]}
    return json.dumps(placed, sort_keys=True) if placed else ""


def landmarks_from_text(text: str) -> Landmarks:
    """The inverse of `landmarks_to_text`."""
    placed = json.loads(text or "{}")
    return Landmarks(placed, list(placed.values()))
