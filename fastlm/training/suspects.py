"""Labels that look wrong."""

from collections.abc import Sequence

import numpy as np

from fastlm.evaluation.errors import few
from fastlm.geometry.transforms import FLIP
from fastlm.model import BarycentricPoints, Model
from fastlm.training.barycentric import SAME_LANDMARK, namesakes
from fastlm.training.observing import Observation
from fastlm_kernels.arrays import Bools

# A label is suspect if it is this many times further from its place than that landmark's are as a rule, and so many mm.
SUSPECT_RATIO, SUSPECT_DISTANCE = 4.0, 7.0
MOSTLY_WRONG = 0.6  # of a scan's labels: then none of them is trusted
OFF_FACE = 10.0  # mm from the template, for most of a landmark's labels


def find_suspects(barycentric: BarycentricPoints, seen: Sequence[Observation]) -> tuple[Bools, list[str]]:
    """(scans, L): the labels to leave out, and a message for each scan that has any."""
    places = np.array([barycentric.on(one.dense) for one in seen])
    labels = np.array([one.labels for one in seen])
    distances = np.linalg.norm(labels - places, axis=2)
    # The lower quartile holds even if half of the scans have a pair swapped.
    limits = np.maximum(SUSPECT_RATIO * np.nanpercentile(distances, 25, axis=0) * 1.4, SUSPECT_DISTANCE)
    suspect, messages = (distances > limits) & ~np.array([one.covered for one in seen]), []
    for row in np.flatnonzero(suspect.any(axis=1)).tolist():
        wrong, faults = np.flatnonzero(suspect[row]), []
        across = np.linalg.norm(labels[row, wrong, None] - places[row, wrong], axis=2)
        partners = across.argmin(axis=1)
        swapped = (partners[partners] == np.arange(len(wrong))) & (across.min(axis=1) < limits[wrong])
        swapped &= swapped[partners]
        for number, column in enumerate(wrong):
            name, other = barycentric.names[column], barycentric.names[wrong[partners[number]]]
            if not swapped[number]:
                faults.append(f"{name} is {distances[row, column] * seen[row].size:.0f} mm from where it is expected")
            elif number < partners[number]:
                faults.append(f"{name} and {other} look swapped")
        if np.count_nonzero(~swapped) > max(MOSTLY_WRONG * np.isfinite(distances[row]).sum(), 2):
            suspect[row] = True
            messages.append(
                f"{seen[row].case.source}: not used: the labels are out of order or another scan's, or its fit failed"
            )
        else:
            messages.append(f"{seen[row].case.source}: left out: {few(faults)}")
    return suspect, messages


def doubts(barycentric: BarycentricPoints, seen: Sequence[Observation], base: Model) -> list[str]:
    """What looks wrong with a landmark on all the scans alike. It is learned as it was labelled."""
    vertices = base.template.vertices
    places, known = (
        dict(zip(barycentric.names, barycentric.on(vertices), strict=True)),
        namesakes(barycentric.names, base),
    )
    usual = {name: namesake.on(vertices)[0] for name, namesake in known.items()}
    moved = [name for name in usual if np.linalg.norm(places[name] - usual[name]) > 2 * SAME_LANDMARK]
    crossed = [name for name in moved if np.linalg.norm(places[name] * FLIP - usual[name]) < SAME_LANDMARK]
    gaps = np.nanmedian([np.linalg.norm(one.labels - one.dense[one.nearest], axis=1) for one in seen], axis=0)
    beyond = [name for name, gap in zip(barycentric.names, gaps, strict=True) if gap > OFF_FACE]
    found = [
        (crossed, "left and right look swapped on every scan (fastlm means the subject's own)"),
        ([name for name in moved if name not in crossed], "far from the base model's landmark of the same name"),
        (beyond, "beyond the part of the face that the model covers, so only inferred from the rest"),
    ]
    return [f"{few(names)}: {doubt}; learned as labelled" for names, doubt in found if names]
