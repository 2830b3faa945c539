"""The tables that go with exported points: which points are pairs, and who each scan is."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastlm.batch.store import Results
from fastlm.core.errors import ResultsError
from fastlm.formats.table import csv_line, encoded
from fastlm.geometry.transforms import move
from fastlm_kernels.arrays import Floats, Ints

SAMPLED = 50  # faces: their mean shows which landmarks are pairs


def partners_in(results: Results, ids: Sequence[str], dense: bool) -> tuple[Ints, Floats]:
    """(P,) twice: each point's twin, and how far it lies to the subject's left."""
    if dense:
        if results.template.mirror is None:
            raise ResultsError(f"{results.path}: its template is not symmetric, so its dense points have no pairs")
        return results.template.mirror, results.template.vertices[:, 0]
    from fastlm.cohort.symmetry import landmark_partners  # slow to load

    faces = [results[one] for one in ids[:SAMPLED]]
    mean = np.nanmean([move(face.pose, face.landmarks.points) for face in faces], axis=0)
    try:
        return landmark_partners(results.landmark_names, np.nan_to_num(mean)), mean[:, 0]
    except ResultsError as error:
        raise ResultsError(f"{results.path}: {error}") from None


def pairs_table(partners: Ints, leftward: Floats, names: Sequence[str] | None) -> bytes:
    """Rows count from 1, as in R."""
    lines = [csv_line(["left", "right", *(("left_name", "right_name") if names else ())])]
    for left in np.flatnonzero(leftward > leftward[partners]).tolist():
        named = (names[left], names[partners[left]]) if names else ()
        lines.append(csv_line([left + 1, partners[left] + 1, *named]))
    return encoded("".join(lines))


def subjects_table(scans: Sequence[str], columns: Mapping[str, Sequence[object]]) -> bytes:
    rows = zip(scans, *columns.values(), strict=True)
    return encoded(csv_line(["scan", *columns]) + "".join(map(csv_line, rows)))
