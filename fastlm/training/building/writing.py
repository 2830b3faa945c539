"""The files of a build: the model, and apart from it the scans' own correspondences."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from fastlm.batch.store import Header, ResultsWriter, Source, StoredTemplate, open_results
from fastlm.batch.store.writer import write_empty
from fastlm.core.errors import ArgumentError, ResultsError
from fastlm.core.scan import Scan
from fastlm.core.version import __version__
from fastlm.core.writing.atomic import replacing
from fastlm.core.writing.outputs import Outputs
from fastlm.detection.pipeline import result_of
from fastlm.detection.registration.fit import Fit
from fastlm.formats.listing import PathLike
from fastlm.model import Model
from fastlm.model.model import SHIPPED
from fastlm.training.building.corresponding import Correspondence
from fastlm.training.building.group import Group

METHOD = "build"  # marks a results file that the next build may replace, and that `detect` does not add to


def check_outputs(
    scans: Mapping[str, Any], output: PathLike | None, results: PathLike | None, overwrite: bool
) -> Outputs:
    """Refuse now what would lose a file, or would fail only after the work is done."""
    if output is not None and results is not None and os.path.realpath(output) == os.path.realpath(results):
        raise ArgumentError(f"{output}: the model and the results need a file each")
    files = [scan for scan in scans.values() if isinstance(scan, str | os.PathLike)]
    outputs = Outputs("build", sources=files, inputs=[SHIPPED], overwrite=overwrite)
    if output is not None:
        outputs.check(output)
    if results is not None:
        _check_results(results, outputs)
    return outputs


def _check_results(path: PathLike, outputs: Outputs) -> None:
    outputs.check(path, ours=True)  # a results file says itself whether a person has worked on it
    if os.path.exists(path) and _stored(path) != (METHOD, False):
        raise ArgumentError(f"{path}: it holds work that no build can make again; choose another results file")


def write_correspondences(
    path: PathLike,
    model: Model,
    model_path: PathLike | None,
    group: Group,
    faces: Mapping[str, Correspondence],
    outputs: Outputs,
) -> None:
    """A results file like `detect_many`'s, with the scans that were left out as its failures."""
    mesh, (title, barycentric) = model.template, next(iter(model.landmark_sets.items()))
    template = StoredTemplate(mesh.id, mesh.vertices, mesh.triangles)
    header = Header(
        barycentric.names, template, model.digest, os.path.abspath(model_path) if model_path else "", METHOD, title
    )

    def source(scan_id: str) -> Source:
        scan, survey = group.scans[scan_id], group.surveys.get(scan_id)
        file = os.path.abspath(scan) if isinstance(scan, str | os.PathLike) else ""
        return Source(file, survey.sha256 if survey else "", fastlm_version=__version__)

    _check_results(path, outputs)
    # The earlier build's file gives way to an empty one with the same mode and group.
    with replacing(os.path.realpath(path), outputs.readers(path), over_results=True) as temporary:
        write_empty(temporary, header)
    with ResultsWriter(path, header) as writer:
        for scan_id, face in faces.items():
            seen, covered = face.observed, np.zeros_like(face.observed)
            fit = Fit(group.surveys[scan_id].face, None, face.points, face.points, seen, seen, covered, method="auto")
            writer.put(scan_id, result_of(Scan([]), fit, None, model, barycentric, None, None), source(scan_id))
        for scan_id, reason in group.left_out.items():
            writer.fail(scan_id, reason, source(scan_id))


def _stored(path: PathLike) -> tuple[str, bool] | None:
    """A results file's method, and whether it has corrections; None for any other path."""
    with suppress(ResultsError), open_results(path) as stored:
        return stored.header.method, bool(stored.corrections)
    return None
