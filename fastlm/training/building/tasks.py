"""The work on one scan, as a worker does it. Each round reads the scan again, so that no scan stays in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.batch.fingerprint import hash_scan
from fastlm.core.errors import FastlmError, NoFaceError, ScanError
from fastlm.core.scan import Scan
from fastlm.detection.pipeline import fit_face
from fastlm.detection.pose.face import Face, cut_out, find_face
from fastlm.detection.pose.sampling import Surface
from fastlm.detection.quality.status import LEAST_ODDS
from fastlm.detection.registration.fit import MIDDLE
from fastlm.formats import as_scan
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.model import load_model
from fastlm.training.building.chart import chart_map, thumbnail
from fastlm.training.building.corresponding import Correspondence, through_deformation, through_grid
from fastlm.training.building.deforming import Deformation
from fastlm.training.building.matching import agreeing, match_seeds
from fastlm.training.building.reference import Reference
from fastlm.training.building.skin import skin_limit, skin_of
from fastlm_kernels.arrays import Floats

LEAST_MATCHED = 0.12  # of the seeds. A face has about half, and a surface of another kind next to none.
LEAST_OBSERVED = 0.85  # of the middle: a scanner's holes take up to a tenth of it, and a hand a fifth


@dataclass(frozen=True, eq=False)
class Survey:
    """What is kept of a scan between rounds."""

    face: Face  # without its mesh
    limit: Floats  # of the skin
    thumbnail: Floats
    landmarks: dict[str, Floats]  # the shipped model's sets, in the working frame
    sha256: str


@dataclass(frozen=True, eq=False)
class Job:
    name: str  # what messages call the scan
    scan: Path | Scan
    survey: Survey | None = None


@dataclass(frozen=True, eq=False)
class Round:
    reference: Reference
    search: float  # mm: the radius of the coarse search
    deformation: Deformation | None  # None for the paper's propagation


def attempt(shared: tuple[Callable[[Any, Job], Any], Any], job: Job) -> Any:
    """A task's value, or the reason why it has none."""
    task, argument = shared
    try:
        return task(argument, job)
    except FastlmError as error:
        return str(error)
    except Exception as error:  # one scan's surprise must not cost the whole build
        return f"{job.name}: unexpected {type(error).__name__}: {error}"


def survey(_: None, job: Job) -> Survey:
    shipped = load_model()
    try:
        face = find_face(_read(job), shipped.pose_estimator)
    except NoFaceError:  # its message offers hints, which a build does not take
        raise NoFaceError(f"{job.name}: no face found") from None
    if face.rivals:
        raise ScanError(f"{job.name}: it holds more than one face")
    if face.odds < LEAST_ODDS:
        raise ScanError(f"{job.name}: no face found for certain")
    fit = fit_face(face, shipped)
    limit = skin_limit(Mesh.of(fit.modelled, shipped.template.triangles))
    return Survey(
        replace(fit.face, mesh=Mesh.of(np.empty((0, 3)), np.empty((0, 3))), sources=np.empty(0, np.int32)),
        limit,
        thumbnail(chart_map(skin_of(fit.face.mesh, limit))),
        {name: barycentric.on(fit.points) for name, barycentric in shipped.landmark_sets.items()},
        hash_scan(job.scan),
    )


def whole_map(_: None, job: Job) -> Floats:
    return chart_map(_skin(job))


def correspond(setup: Round, job: Job) -> Correspondence:
    skin, reference = _skin(job), setup.reference
    ranges, seeds = chart_map(skin), reference.mesh.vertices[: reference.seeds]
    matches = match_seeds(seeds, reference.maps, ranges, setup.search)
    rows = np.flatnonzero(agreeing(seeds, matches))
    if len(rows) < LEAST_MATCHED * len(seeds):
        raise ScanError(f"{job.name}: it matches the other faces badly: {len(rows)} of {len(seeds)} patches agree")
    if setup.deformation is None:
        found = through_grid(reference, rows, matches[rows], ranges)
    else:
        found = through_deformation(setup.deformation, rows, matches[rows], SurfaceIndex(skin))
    share = found.observed[np.linalg.norm(reference.mesh.vertices, axis=1) < MIDDLE].mean()
    if share < LEAST_OBSERVED:
        raise ScanError(
            f"{job.name}: it matches the other faces badly: "
            f"{1 - share:.0%} of the middle of the face is missing, covered or unlike theirs"
        )
    return found


def _read(job: Job) -> Scan:
    if isinstance(job.scan, Scan):
        return Scan(job.scan.vertices, job.scan.triangles, name=job.name)
    return as_scan(job.scan)


def face_of(job: Job) -> Face:
    """The surveyed face, with its mesh again."""
    assert job.survey is not None
    face, surface = job.survey.face, Surface.of(_read(job))
    mesh, sources = cut_out(surface.vertices, surface.triangles, face.pose, load_model().pose_estimator.layout)
    return replace(face, mesh=mesh, sources=sources)


def _skin(job: Job) -> Mesh:
    assert job.survey is not None
    return skin_of(face_of(job).mesh, job.survey.limit)
