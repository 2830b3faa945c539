"""A cohort as a folder of tables and meshes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results
from fastlm.cohort import findings
from fastlm.cohort.colours import colours, map_picture
from fastlm.cohort.effects import Effects
from fastlm.cohort.page import FIGURES, PAGE, page_files
from fastlm.cohort.studying import Cohort
from fastlm.core.errors import ArgumentError
from fastlm.core.scan import Scan
from fastlm.core.writing.outputs import Outputs
from fastlm.formats import write_csv, write_landmarks
from fastlm.formats.files import PathLike
from fastlm.formats.id_paths import paths_for
from fastlm.formats.scans.writing import derived_mesh
from fastlm.formats.subjects import Subjects
from fastlm.geometry.transforms import move
from fastlm.measuring.asymmetry import COLOUR_LIMIT
from fastlm.measuring.scale import SCALE_SOURCES
from fastlm.picture.faces import as_png
from fastlm_schema import cohort as schema
from fastlm_schema.field import TEXT, SchemaError, check_format

ARRAYS, MAPS = "cohort.h5", "asymmetry"
FACES, COMPONENTS, MEAN_LANDMARKS = "faces.csv", "components.csv", "mean_landmarks.csv"
MEAN_FACE, MEAN_MAP, MEAN_PICTURE = "mean_face.ply", "mean_asymmetry.ply", "mean_asymmetry.png"
TEXT_MESH = "mean_face_ascii.ply"  # geomorph reads no binary PLY
FILES = (ARRAYS, FACES, COMPONENTS, MEAN_LANDMARKS, MEAN_FACE, MEAN_MAP, MEAN_PICTURE, TEXT_MESH)
DRAWN = 10  # components. Later ones seldom hold 2% of the variance.


def check_folder(results: Results, folder: PathLike, overwrite: bool = False, sheet: PathLike | None = None) -> Outputs:
    """Refuse a folder in which an input, or a file that is not an unedited one of ours, would be lost."""
    folder = Path(folder)
    outputs = outputs_from(results, "cohort", sources=[sheet], folder=folder, overwrite=overwrite)
    maps = {*_earlier_maps(folder), *paths_for(folder / MAPS, results, ".ply").values()}
    for path in (*(folder / name for name in FILES), *sorted(maps)):
        outputs.check(path)
    return outputs


def write_cohort(
    cohort: Cohort,
    results: Results,
    folder: PathLike,
    *,
    subjects: Subjects | None = None,
    effects: Effects | None = None,
    notes: Sequence[str] = (),
    page: bool = True,
    drawn: int = DRAWN,
    maps: bool = True,
    limit: float = COLOUR_LIMIT,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write the cohort of these results. `maps` adds a mesh for each face, in colours that are full at `limit` mm.

    `page` adds index.html and its figures, with the `notes` and the first `drawn` components.
    """
    if not 0 < limit < math.inf:
        raise ArgumentError(f"the colour limit must be a positive number of mm, not {limit}")
    folder, outputs = Path(folder), check_folder(results, folder, overwrite, subjects.path if subjects else None)
    files = findings.effect_files(effects, _weakest(cohort)) if effects else {}
    files |= page_files(cohort, results, subjects, effects, notes, drawn, limit) if page else {}
    for name, content in files.items():
        outputs.check(folder / name, content=partial(bytes, content))
    _delete_outdated(folder, {folder / name for name in files})
    rows = np.flatnonzero(np.isfinite(cohort.asymmetry) & maps)
    targets = paths_for(folder / MAPS, cohort.ids, ".ply")
    # The maps of faces that are gone go before the list that names them, so that none outlives its person.
    for path in _earlier_maps(folder) - {targets[cohort.ids[row]] for row in rows}:
        outputs.delete(path)
    with outputs.writing(folder / ARRAYS) as temporary:
        _write_arrays(cohort, temporary)
    _write_tables(cohort, folder, outputs, subjects, effects)
    for name, content in files.items():
        outputs.write(folder / name, content)
    outputs.write(folder / TEXT_MESH, derived_mesh(cohort.mean_face, "ascii-ply"))
    outputs.write(folder / MEAN_FACE, derived_mesh(cohort.mean_face, "ply"))
    with outputs.writing(folder / MEAN_LANDMARKS) as temporary:
        write_landmarks(cohort.mean_landmarks, temporary, format="csv")
    triangles = cohort.mean_face.triangles
    painted = Scan(cohort.mean_face.vertices, triangles, colours(cohort.gap_moments()[0], limit))
    outputs.write(folder / MEAN_MAP, derived_mesh(painted, "ply"))
    outputs.write(folder / MEAN_PICTURE, as_png(map_picture(painted, limit)))

    def own_maps() -> Iterator[tuple[Path, bytes]]:
        for done, row in enumerate(rows, 1):
            face = move(cohort.poses[row], results[cohort.ids[row]].dense)
            yield targets[cohort.ids[row]], derived_mesh(Scan(face, triangles, colours(cohort.gaps[row], limit)), "ply")
            if progress:
                progress(done, len(rows))

    outputs.write_all(own_maps())


def _delete_outdated(folder: Path, kept: set[Path]) -> None:
    """An earlier model's findings must not pass for this one's. Whatever a person edited or put there stays."""
    outputs = Outputs("cohort", folder=folder)
    earlier = {folder / PAGE, folder / findings.TABLE, *folder.glob(f"{findings.MAPS}/*"), *folder.glob(f"{FIGURES}/*")}
    for path in earlier - kept:
        with suppress(ArgumentError):
            if path.is_file():
                outputs.delete(path)


def _weakest(cohort: Cohort) -> str:
    return max(cohort.scale_sources, key=SCALE_SOURCES.index)


def _write_tables(
    cohort: Cohort, folder: Path, outputs: Outputs, subjects: Subjects | None, effects: Effects | None
) -> None:
    found = cohort.components
    names = [f"pc{number}" for number in range(1, len(found.variances) + 1)]
    columns: dict[str, Any] = {
        "scan": cohort.ids,
        "status": cohort.statuses,
        "centroid_size_mm": cohort.sizes.round(3),
        "distance_mm": cohort.distances.round(4),
        "outlier": np.where(cohort.outliers, "TRUE", "FALSE"),
        "asymmetry_mm": cohort.asymmetry.round(4),
        "asymmetry_3d_mm": cohort.asymmetry_3d.round(4),
        **dict(zip(names, found.scores.T.round(4), strict=True)),
        "scale_source": cohort.scale_sources,
    }
    if effects:
        people = dict(zip(effects.ids, effects.people + 1, strict=True))
        columns["model_person"] = [people.get(one) for one in cohort.ids]
    if subjects:
        columns |= subjects.table(cohort.ids, columns)
    with outputs.writing(folder / FACES) as temporary:
        write_csv(temporary, list(columns), zip(*columns.values(), strict=True))
    weakest = _weakest(cohort)
    rows = zip(
        names, np.sqrt(found.variances), found.shares, np.cumsum(found.shares), [weakest] * len(names), strict=True
    )
    with outputs.writing(folder / COMPONENTS) as temporary:
        write_csv(temporary, ["component", "sd_mm", "share", "cumulative_share", "scale_source"], rows)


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
    # Through a Python file, so that a full disk is a plain OSError.
    with path.open("wb+") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(format=schema.FORMAT, format_version=schema.VERSION)
        file.attrs.update(aligned="dense" if cohort.dense else "landmarks", scaling=int(cohort.scaling))
        for name, field in schema.ARRAYS.items():
            dtype = h5py.string_dtype() if field.dtype == TEXT else field.dtype
            file.create_dataset(name, data=arrays[name], dtype=dtype).attrs["meaning"] = field.meaning


def _earlier_maps(folder: Path) -> set[Path]:
    with suppress(OSError, KeyError, SchemaError), h5py.File(folder / ARRAYS, "r", locking=False) as file:
        check_format(file.attrs, schema.FORMAT, schema.VERSION)
        ids = [scan_id.decode("utf-8", "surrogateescape") for scan_id in file["id"][()]]
        return set(paths_for(folder / MAPS, ids, ".ply").values())
    return set()
