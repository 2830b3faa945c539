"""The real scans of the third-party data folder."""

import numpy as np

import fastlm

LABELS = {"menpo.ply": "menpo.csv", "infinite.obj": "infinite.csv", "meshmonk_bust.obj": "meshmonk_bust.csv"}
DOUBTFUL = {("infinite.obj", "ex_l")}


def paths(data):
    return [path for path in sorted((data / "scans").iterdir()) if path.suffix in (".obj", ".ply")]


def label_errors(data, **options):
    """(scan, landmark) -> (mm from the published label, the uncertainty radius)."""
    errors = {}
    for name, labels in LABELS.items():
        result = fastlm.detect(data / "scans" / name, **options)
        for mark, point in fastlm.read_landmarks(data / "scans" / labels).items():
            if (name, mark) not in DOUBTFUL:
                distance = np.linalg.norm(result.landmarks[mark] - point) * result.mm_per_unit
                errors[name, mark] = distance, result.uncertainty[mark]
    return errors
