"""menpo's LJSON. It names groups of points, so a point's name is a label that holds it alone."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.text import Specimen

DEFAULT_GROUP = "LJSON"  # menpo's name for the only group of a file


def parse_ljson(document: Any) -> list[Specimen]:
    version = document["version"]
    if version == 1:
        rows = [point["point"] for group in document["groups"] for point in group["landmarks"]]
        return [("", _landmarks(rows, []))]
    if version not in (2, 3):
        raise LandmarkError(f"LJSON versions 1 to 3 are read, not {version!r:.20}")
    groups = {"": document} if version == 2 else document["groups"]
    return [
        ("" if name == DEFAULT_GROUP else name, _landmarks(group["landmarks"]["points"], group.get("labels", [])))
        for name, group in groups.items()
    ]


def _landmarks(rows: list[Any], labels: list[Any]) -> Landmarks:
    if any(len(row) != 3 for row in rows):
        raise LandmarkError("the points need three coordinates")
    names = {label["mask"][0]: label["label"] for label in labels if len(label["mask"]) == 1}
    return shared.named([names.get(row, "") for row in range(len(rows))], np.array(rows, float))


def format_ljson(landmarks: Landmarks) -> Iterator[str]:
    labels = [{"label": name, "mask": [row]} for row, name in enumerate(landmarks.names)]
    points = [[None] * 3 if math.isnan(point[0]) else point for point in landmarks.points.tolist()]
    group = {"labels": labels, "landmarks": {"points": points, "connectivity": []}}
    yield json.dumps({"version": 3, "groups": {DEFAULT_GROUP: group}}) + "\n"
