"""The files of a build: the model, and apart from it the scans' own correspondences."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import fastlm
from fastlm.batch.listing import PathLike
from fastlm.building.corresponding import Correspondence
from fastlm.building.group import Group
from fastlm.errors import ArgumentError, OutputError, ResultsError
from fastlm.fitting.fit import Fit
from fastlm.model import Model
from fastlm.outputs import protect_files
from fastlm.pipeline import result_of
from fastlm.scan import Scan
from fastlm.store import Header, ResultsWriter, Source, StoredTemplate, open_results

METHOD = "build"  # marks a results file that the next build may replace, and that `detect` does not add to


def check_outputs(scans: Mapping[str, Any], output: PathLike | None, results: PathLike | None) -> None:
    """Refuse now what would lose a file, or would fail only after the work is done."""
    paths = [Path(os.path.realpath(path)) for path in (output, results) if path is not None]
    if len(set(paths)) < len(paths):
        raise ArgumentError(f"{output}: the model and the results need a file each")
    for path in paths:
        folder = next(parent for parent in path.parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise OutputError(f"{path}: cannot be written: it is a folder, or its own folder takes no new file")
        protect_files(path, *(scan for scan in scans.values() if isinstance(scan, str | os.PathLike)))
    if output is not None and _stored(output):
        raise ArgumentError(f"{output}: it is a results file, and would be overwritten; choose another output")
    if results is not None and os.path.exists(results) and _stored(results) != (METHOD, False):
        raise ArgumentError(f"{results}: it holds work that no build can make again; choose another results file")


def write_correspondences(
    path: PathLike, model: Model, model_path: PathLike | None, group: Group, faces: Mapping[str, Correspondence]
) -> None:
    """A results file like `detect_many`'s, with the scans that were left out as its failures."""
    mesh, (title, anchors) = model.template, next(iter(model.landmark_sets.items()))
    template = StoredTemplate(mesh.id, mesh.vertices, mesh.triangles)
    header = Header(
        anchors.names, template, model.digest, os.path.abspath(model_path) if model_path else "", METHOD, title
    )

    def source(scan_id: str) -> Source:
        scan, survey = group.scans[scan_id], group.surveys.get(scan_id)
        file = os.path.abspath(scan) if isinstance(scan, str | os.PathLike) else ""
        return Source(file, survey.sha256 if survey else "", fastlm_version=fastlm.__version__)

    if _stored(path) == (METHOD, False):
        Path(path).resolve().unlink()
    with ResultsWriter(path, header) as writer:
        for scan_id, face in faces.items():
            seen, covered = face.observed, np.zeros_like(face.observed)
            fit = Fit(group.surveys[scan_id].face, None, face.points, face.points, seen, seen, covered)
            writer.put(scan_id, result_of(Scan([]), fit, None, model, anchors, None, None), source(scan_id))
        for scan_id, reason in group.left_out.items():
            writer.fail(scan_id, reason, source(scan_id))


def _stored(path: PathLike) -> tuple[str, bool] | None:
    """A results file's method, and whether it has corrections; None for any other path."""
    with suppress(ResultsError), open_results(path) as stored:
        return stored.header.method, bool(stored.corrections)
    return None
