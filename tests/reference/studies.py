"""Made-up studies on a small template, so that hundreds can be fitted in seconds."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

import fastlm
from fastlm.formats.subjects import Subjects
from fastlm.simulation.head import bell
from tests.reference.true_results import result_of

CHEEK = (45, -15, -35)  # mm in the face frame


@cache
def small_template(every=24):
    """(rows of the shipped template, their vertices, triangles)."""
    vertices = fastlm.load_model().template.vertices.astype(float)
    rows = np.flatnonzero(vertices[:, 2] > -75)[::every]
    return rows, vertices[rows], Delaunay(vertices[rows, :2]).simplices.astype(np.int32)


def people(rng, count):
    """(count, P, 3): faces from the shipped model."""
    rows, vertices, _ = small_template()
    modes = fastlm.load_model().shape.modes[:, rows].astype(float)
    return vertices + np.tensordot(0.7 * rng.standard_normal((count, len(modes))), modes, 1)


def bump(centre=CHEEK, width=15):
    """(P, 3): forward, by 1 mm at its top."""
    vertices = small_template()[1]
    return np.outer(bell(vertices, vertices[np.linalg.norm(vertices - centre, axis=1).argmin()], width), [0, 0, 1])


@cache
def _blank():
    return result_of(fastlm.load_model().template.vertices)


def results_of(faces, seen=None):
    """Every eighth dense point is also a landmark."""
    seen = np.ones(faces.shape[:2], bool) if seen is None else seen
    names = [f"lm{number}" for number in range(len(faces[0][::8]))]
    return {
        f"s{row:03d}": replace(
            _blank(),
            dense=face,
            observed=own,
            triangles=small_template()[2],
            template_id="small",
            landmarks=fastlm.Landmarks(names, face[::8]),
            visibility=dict(zip(names, np.where(own[::8], "seen", "covered").tolist(), strict=True)),
            uncertainty=dict.fromkeys(names, 2.0),
            scale_source="stated",
        )
        for row, (face, own) in enumerate(zip(faces, seen, strict=True))
    }


def sheet_of(ids, **columns):
    cells = {title: dict(zip(ids, map(str, values), strict=True)) for title, values in columns.items()}
    return Subjects(Path("subjects.csv"), cells, {one: line for line, one in enumerate(ids, 2)}, {}, {}, (), {})
