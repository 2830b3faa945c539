"""A cohort as a folder of tables and meshes."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from fastlm.atomic import replacing
from fastlm.cohort.colours import colours, map_picture
from fastlm.cohort.studying import Cohort
from fastlm.errors import ArgumentError
from fastlm.formats import write_csv, write_landmarks, write_scan
from fastlm.formats.files import PathLike
from fastlm.outputs import Inputs, path_for
from fastlm.picture import as_png
from fastlm.scan import Scan
from fastlm.store import Results
from fastlm.surface.pose import move
from fastlm_schema import cohort as schema
from fastlm_schema.field import TEXT, SchemaError, check_format

ARRAYS, MAPS = "cohort.h5", "asymmetry"
FACES, COMPONENTS, MEAN_LANDMARKS = "faces.csv", "components.csv", "mean_landmarks.csv"
MEAN_FACE, MEAN_MAP, MEAN_PICTURE = "mean_face.ply", "mean_asymmetry.ply", "mean_asymmetry.png"
FILES = (ARRAYS, FACES, COMPONENTS, MEAN_LANDMARKS, MEAN_FACE, MEAN_MAP, MEAN_PICTURE)
COLOUR_LIMIT = 4.0  # mm: one scale for every face, on which ordinary asymmetry is pale


def check_folder(results: Results, folder: PathLike) -> list[Path]:
    """Refuse a folder in which an input, or a file that is not ours, would be lost. Returns an earlier run's maps."""
    folder, inputs = Path(folder), Inputs(results)
    earlier = _earlier_ids(folder / ARRAYS)
    old_maps = [path_for(folder / MAPS, scan_id, ".ply") for scan_id in earlier or ()]
    ours = set() if earlier is None else {*old_maps, *(folder / name for name in FILES)}
    for path in (*ours, *(folder / name for name in FILES), *(path_for(folder / MAPS, one, ".ply") for one in results)):
        inputs.protect(path)
        if path not in ours and os.path.lexists(path):
            raise ArgumentError(
                f"{path}: it would be overwritten, and is not from `fastlm cohort`; choose another folder"
            )
    return old_maps


def write_cohort(
    cohort: Cohort,
    results: Results,
    folder: PathLike,
    *,
    maps: bool = True,
    limit: float = COLOUR_LIMIT,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write the cohort of these results. `maps` adds a mesh for each face, in colours that are full at `limit` mm."""
    if not 0 < limit < math.inf:
        raise ArgumentError(f"the colour limit must be a positive number of mm, not {limit}")
    folder = Path(folder)
    # An earlier run's maps go first, so that none outlives its person; then the list that marks the rest as ours.
    for path in check_folder(results, folder):
        with suppress(OSError):
            path.unlink()
    _write_arrays(cohort, folder / ARRAYS)
    _write_tables(cohort, folder)
    write_scan(cohort.mean_face, folder / MEAN_FACE)
    write_landmarks(cohort.mean_landmarks, folder / MEAN_LANDMARKS)
    known = np.isfinite(cohort.gaps)
    with np.errstate(invalid="ignore"):
        mean_gaps = cohort.gaps.sum(axis=0, where=known) / known.sum(axis=0)
    triangles = cohort.mean_face.triangles
    painted = Scan(cohort.mean_face.vertices, triangles, colours(mean_gaps, limit))
    write_scan(painted, folder / MEAN_MAP)
    with replacing(folder / MEAN_PICTURE) as temporary:
        temporary.write_bytes(as_png(map_picture(painted, limit)))
    rows = np.flatnonzero(np.isfinite(cohort.asymmetry) & maps)
    for done, row in enumerate(rows, 1):
        face = move(cohort.poses[row], results[cohort.ids[row]].dense)
        write_scan(
            Scan(face, triangles, colours(cohort.gaps[row], limit)), path_for(folder / MAPS, cohort.ids[row], ".ply")
        )
        if progress:
            progress(done, len(rows))


def _write_tables(cohort: Cohort, folder: Path) -> None:
    found = cohort.components
    names = [f"pc{number}" for number in range(1, len(found.variances) + 1)]
    columns = {
        "scan": cohort.ids,
        "status": cohort.statuses,
        "centroid_size_mm": cohort.sizes.round(3),
        "distance_mm": cohort.distances.round(4),
        "outlier": np.where(cohort.outliers, "TRUE", "FALSE"),
        "asymmetry_mm": cohort.asymmetry.round(4),
        "asymmetry_3d_mm": cohort.asymmetry_3d.round(4),
        **dict(zip(names, found.scores.T.round(4), strict=True)),
    }
    write_csv(folder / FACES, list(columns), zip(*columns.values(), strict=True))
    rows = zip(names, np.sqrt(found.variances), found.shares, np.cumsum(found.shares), strict=True)
    write_csv(folder / COMPONENTS, ["component", "sd_mm", "share", "cumulative_share"], rows)


def _write_arrays(cohort: Cohort, path: Path) -> None:
    arrays = {
        "id": [scan_id.encode("utf-8", "surrogateescape") for scan_id in cohort.ids],
        "pose": cohort.poses,
        "mean_face": cohort.mean_face.vertices,
        "triangles": cohort.mean_face.triangles,
        "components": cohort.components.vectors,
        "scores": cohort.components.scores,
        "asymmetry": cohort.gaps,
    }
    with replacing(path) as temporary, h5py.File(temporary, "w") as file:
        file.attrs.update(format=schema.FORMAT, format_version=schema.VERSION)
        file.attrs.update(aligned="dense" if cohort.dense else "landmarks", scaling=int(cohort.scaling))
        for name, field in schema.ARRAYS.items():
            dtype = h5py.string_dtype() if field.dtype == TEXT else field.dtype
            file.create_dataset(name, data=arrays[name], dtype=dtype).attrs["meaning"] = field.meaning


def _earlier_ids(path: Path) -> list[str] | None:
    with suppress(OSError, KeyError, SchemaError), h5py.File(path, "r") as file:
        check_format(file.attrs, schema.FORMAT, schema.VERSION)
        return [scan_id.decode("utf-8", "surrogateescape") for scan_id in file["id"][()]]
    return None
