"""The Bosphorus database's `.lm3` files: a header, a count, then a label and a point in turn."""

import re

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.text import Specimen, fault

COUNT = re.compile(r"(?i)([0-9]{1,9})(\s+(\S+\s+)?(landmarks?|points?)\b.*)?")
SIDE = re.compile(r"(?i)\b(left|right)\b")
OTHER_SIDE = {"left": "right", "right": "left", "Left": "Right", "Right": "Left"}
# Cosine between "right to left" and the subject's own. Labels by the picture's sides give -1, and less on a profile.
CLEARLY_OPPOSED = -0.2
MIN_POINTS = 8  # fewer make no face


def parse_lm3(text: str) -> list[Specimen]:
    lines = shared.numbered_lines(text)
    start = next((index for index, (_, line) in enumerate(lines) if COUNT.fullmatch(line)), None)
    if start is None:
        raise LandmarkError("no line gives the number of landmarks")
    (number, line), rows = lines[start], lines[start + 1 :]
    count = int(line.split()[0])
    if len(rows) != 2 * count:
        raise fault(number, f"{count} landmarks need {2 * count} more lines, and there are {len(rows)}")
    points = [shared.to_point(line.split(), number) for number, line in rows[1::2]]
    landmarks = shared.named([line for _, line in rows[::2]], points)
    if _has_picture_sides(landmarks):
        names = [SIDE.sub(lambda side: OTHER_SIDE.get(side[0], side[0]), name) for name in landmarks.names]
        landmarks = Landmarks(names, points)
    return [("", landmarks)]


def _has_picture_sides(landmarks: Landmarks) -> bool:
    """Whether "left" lies on the subject's right. The file does not say whose left it means, but the face does."""

    def centre(words: str) -> np.ndarray:
        rows = [point for name, point in landmarks.items() if re.search(words, name.lower())]
        return np.mean(rows, axis=0) if rows else np.full(3, np.nan)

    with np.errstate(all="ignore"):
        eyes, mouth, midline = centre("eye"), centre("mouth|lip"), centre("tip|lip|chin")
        left, right = (np.where(np.isnan(side), midline, side) for side in (centre("left"), centre("right")))
        subject_left = np.cross(eyes - mouth, centre("nose tip") - mouth)
        cosine = subject_left @ (left - right) / np.linalg.norm(subject_left) / np.linalg.norm(left - right)
        return len(landmarks) >= MIN_POINTS and bool(cosine < CLEARLY_OPPOSED)
