"""The folder that a comparison of two scans fills."""

from pathlib import Path
from typing import Any

import numpy as np

from fastlm.change.difference import Change
from fastlm.change.drawing import distance_map, movement_map, profiles
from fastlm.change.tables import COLUMNS, Row, cells, rows_of
from fastlm.core.scan import Scan
from fastlm.core.writing.outputs import Outputs
from fastlm.formats import write_csv
from fastlm.formats.files import PathLike
from fastlm.formats.scans.writing import derived_mesh
from fastlm.geometry.transforms import move
from fastlm.picture.pages import render
from fastlm.picture.plots import figure_bytes

PAGE, TABLE, MOVED, TRANSFORM = FILES = ("index.html", "change.csv", "after-on-before.ply", "transform.txt")
PAGE_DPI = 200
# A table's title, its kind of row, and for each column a heading, a key and a format.
TABLES = (
    (
        "Volumes",
        "volume",
        "Region",
        "Net, ml:change:+.2f|Noise:noise:.2f|Gained:gained:.2f|Lost:lost:.2f|Seen:seen:.0%",
    ),
    (
        "Landmarks",
        "landmark",
        "Landmark",
        "Moved, mm:change:.1f|Noise:noise:.1f|Left:x:+z.1f|Up:y:+z.1f|Forwards:z:+z.1f",
    ),
    (
        "Measures",
        "measure",
        "Measure",
        "Change:change:+.1f|Noise:noise:.1f|Before:value_before:.1f|After:value_after:.1f|Unit:unit:",
    ),
)


def write_change(
    change: Change, before: Scan, after: Scan, folder: Path, outputs: Outputs, measures: PathLike | None = None
) -> None:
    """Write FILES into the folder."""
    rows = rows_of(change, measures)
    page = _page(change, before, after, rows)
    with outputs.writing(folder / TABLE) as temporary:
        write_csv(temporary, COLUMNS, (cells(row, before.name, after.name) for row in rows))
    moved = Scan(move(change.pose, after.vertices), after.triangles, after.colors, space=before.space)
    outputs.write(folder / MOVED, derived_mesh(moved, "ply"))
    with outputs.writing(folder / TRANSFORM) as temporary:
        np.savetxt(temporary, change.pose, "%.17g")
    outputs.write(folder / PAGE, page.encode("utf-8", "backslashreplace"))


def _page(change: Change, before: Scan, after: Scan, rows: list[Row]) -> str:
    names = [Path(scan.name).name for scan in (before, after)]
    if names[0] == names[1]:
        names = [Path(*Path(scan.name).parts[-2:]).as_posix() for scan in (before, after)]
    volume = f"{change.gained():.2f} ml gained and {change.lost():.2f} ml lost; noise is {change.volume_noise():.2f} ml"
    facts = {
        "Before": names[0],
        "After": names[1],
        "Volume": volume if change.changed.any() else f"no change of {change.volume_noise():.2f} ml or more",
        "Compared": f"{change.seen():.0%} of the face, which both scans show",
        "Fit": f"{np.nanmedian(np.abs(change.distance[change.stable])):.2f} mm apart on the stable skin, in the median",
        "Scale": change.scale_source,
    }
    figures = {"distances": distance_map(change), "movements": movement_map(change)}
    figures["profiles"] = profiles(change, before, after)
    return render(
        Path(__file__).with_name("page.html"),
        change=change,
        before=names[0],
        after=names[1],
        facts=facts.items(),
        tables=[_table(rows, *table) for table in TABLES],
        **{name: figure_bytes(figure, dpi=PAGE_DPI) for name, figure in figures.items()},
    )


def _table(rows: list[Row], title: str, kind: str, first: str, columns: str) -> tuple[Any, ...]:
    headings, keys, formats = zip(*(column.split(":") for column in columns.split("|")), strict=True)
    given = [row for row in rows if row["kind"] == kind and "change" in row]
    shown = [
        [row["name"], *(format(row[key], spec) for key, spec in zip(keys, formats, strict=True))]
        for row in given
        if row["exceeds_noise"]
    ]
    return title, [first, *headings], shown, len(given)
