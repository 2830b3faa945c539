"""3D Slicer's markups. Slicer takes a mesh as LPS unless its header says RAS, which negates x and y."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.files import PathLike, quote, suffix_of
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.missing import blanked
from fastlm.formats.landmarks.text import Specimen, fault
from fastlm.formats.table import csv_line, unguard

# An identifier, from which Slicer reads the version. It is never fetched.
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
MM_PER_UNIT = {"mm": 1.0, "um": 0.001}
SPACES = {"LPS": "LPS", "1": "LPS", "RAS": "RAS", "0": "RAS"}
FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
# The identity in Slicer's own RAS, as it is written in each space.
UNTURNED = {"RAS": [1.0, 0, 0, 0, 1.0, 0, 0, 0, 1.0], "LPS": [-1.0, 0, 0, 0, -1.0, 0, 0, 0, 1.0]}
LABEL_COLUMN, STATUS_COLUMN = 11, 14
UNDEFINED, DEFINED = 0, 2  # vtkMRMLMarkupsNode's position states; 1 is a preview and 3 is missing


def space_of(scan: PathLike | None) -> str:
    """The space in which Slicer takes the coordinates of this scan's file to be."""
    if scan is not None and suffix_of(scan, (".nii", ".nii.gz")):
        return "RAS"
    if scan is None or not os.path.isfile(scan):  # a DICOM series too
        return "LPS"
    if suffix_of(scan, (".nrrd",)):
        from fastlm.formats.volumes.nrrd import nrrd_space

        return nrrd_space(Path(scan))
    try:
        with open(scan, "rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise LandmarkError(f"{scan}: cannot be read, to tell LPS from RAS: {error.strerror or error}") from error
    if b'Name="SPACE"' in head:  # a .vtp, which packs the value
        from fastlm.formats.scans.vtk import read_arrays

        return "RAS" if read_arrays(Path(scan))["space"] == "RAS" else "LPS"
    return "RAS" if b"SPACE=RAS" in head else "LPS"


def to_lps(landmarks: Landmarks, space: str) -> Landmarks:
    """Also from LPS to that space."""
    return landmarks if space == "LPS" else Landmarks(landmarks.names, landmarks.points * (-1, -1, 1) + 0.0)


def parse_markups(document: Any) -> list[Specimen]:
    """In LPS. The point lists of one file are joined; lines, curves and planes are left out."""
    names, points = [], []
    for markup in document["markups"]:
        if markup["type"] != "Fiducial":
            continue
        space, unit = markup.get("coordinateSystem", "LPS"), markup.get("coordinateUnits", "mm")
        unit = unit[0] if isinstance(unit, list) else unit
        if space not in ("LPS", "RAS") or unit not in MM_PER_UNIT:
            raise LandmarkError(f"coordinates must be LPS or RAS, in mm or um, not {quote(f'{space} {unit}')}")
        factors = np.array([1, 1, 1] if space == "LPS" else [-1, -1, 1]) * MM_PER_UNIT[unit]
        rows = []
        for point in markup.get("controlPoints", []):
            placed = "position" in point and point.get("positionStatus", "defined") == "defined"
            names.append(point.get("label", ""))
            rows.append(np.array(point["position"], float).reshape(3) if placed else shared.MISSING)
        points += [point * factors for point in blanked(np.array(rows))]
    return [("", shared.named(names, points))]


def format_markups(landmarks: Landmarks, space: str) -> Iterator[str]:
    points = []
    for number, (name, point) in enumerate(landmarks.items(), 1):
        # R's Morpho needs a position of three values and an orientation at every point. It takes null for NA.
        position, status = ([None] * 3, "undefined") if math.isnan(point[0]) else (point.tolist(), "defined")
        place = {"position": position, "orientation": UNTURNED[space], "positionStatus": status}
        points.append({"id": str(number), "label": name} | place)
    markup = {"type": "Fiducial", "coordinateSystem": space, "coordinateUnits": "mm", "locked": False}
    # A line for each point: to indent within them, Python's json would leave its C code, and take ten times as long.
    frame = json.dumps({"@schema": SCHEMA, "markups": [markup | {"controlPoints": []}]}, indent=2)
    yield frame.replace("[]", "[" + ",".join(f"\n        {json.dumps(point)}" for point in points) + "\n      ]") + "\n"


def parse_fcsv(text: str) -> list[Specimen]:
    """In LPS."""
    space, versioned, names, points = "RAS", False, [], []
    for line, row in shared.csv_rows(text, ","):
        if not any(row):
            continue
        if row[0].startswith("#"):
            key, _, value = (part.strip() for part in row[0][1:].upper().partition("="))
            versioned |= key == "MARKUPS FIDUCIAL FILE VERSION"
            if key == "COORDINATESYSTEM":
                if value not in SPACES:
                    raise fault(line, f"the coordinate system must be LPS or RAS, not {quote(value)}")
                space = SPACES[value]
            continue
        if versioned and len(row) <= LABEL_COLUMN:
            raise fault(line, f"the row ends after {len(row)} fields, before its label")
        names.append(unguard(row[LABEL_COLUMN if len(row) > LABEL_COLUMN else 0]))
        placed = len(row) <= STATUS_COLUMN or row[STATUS_COLUMN] in ("", str(DEFINED))
        points.append(shared.to_point(row[1:4], line) if placed else shared.MISSING)
    return [("", to_lps(shared.named(names, points), space))]


def format_fcsv(landmarks: Landmarks, space: str) -> Iterator[str]:
    yield f"# Markups fiducial file version = 5.0\n# CoordinateSystem = {space}\n# columns = {FCSV_COLUMNS}\n"
    for number, (name, point) in enumerate(landmarks.items(), 1):
        # R's Morpho drops an empty cell, and shifts every later coordinate into its place.
        position, status = (["NA"] * 3, UNDEFINED) if math.isnan(point[0]) else (point.tolist(), DEFINED)
        yield csv_line([number, *position, 0, 0, 0, 1, 1, 1, 0, name, "", "", status, 0])
