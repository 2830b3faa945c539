"""Errors and classes as tables of text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from fastlm.evaluation.errors import Evaluation
from fastlm.evaluation.groups import as_class
from fastlm.evaluation.validation import Row, Validation
from fastlm.formats import write_csv
from fastlm.formats.files import PathLike
from fastlm.model.features import UNOCCLUDED
from fastlm_kernels.arrays import Floats

WITHIN = (1, 2, 3, 5, 10, 20)  # mm. The papers quote the last two.


def summary(errors: Floats) -> list[str]:
    """The count, mean and sample standard deviation of the errors that are not NaN."""
    known = errors[np.isfinite(errors)]
    return [
        f"{len(known):,}",
        f"{known.mean():.2f}" if len(known) else "-",
        f"{known.std(ddof=1):.2f}" if len(known) > 1 else "-",
    ]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines with the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def error_table(title: str, rows: Iterable[tuple[str, Floats]]) -> list[str]:
    return aligned([[title, "labels", "mean mm", "SD mm"], *([name, *summary(errors)] for name, errors in rows)])


def confusion_table(truth: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    """Rows are the stated classes and columns the found ones, over the scans that have both."""
    pairs = Counter((stated, found[scan_id]) for scan_id, stated in truth.items() if scan_id in found)
    stated = sorted({row for row, _ in pairs})
    columns = sorted({name for pair in pairs for name in pair})
    rows = [["stated \\ found", *columns, "right"]]
    for row in stated:
        counts = [pairs[row, column] for column in columns]
        rows.append([row, *(f"{count:,}" for count in counts), f"{pairs[row, row] / sum(counts):.1%}"])
    right = sum(pairs[row, row] for row in stated)
    return [*aligned(rows), f"{right:,} of {pairs.total():,} right: {right / pairs.total():.1%}"]


def split(evaluation: Evaluation, groups: Mapping[str, str]) -> dict[str, Floats]:
    """Each group's rows of the errors."""
    of_rows = np.array([groups.get(scan_id, "(no group)") for scan_id in evaluation.ids])
    return {group: evaluation.errors[of_rows == group] for group in np.unique(of_rows).tolist()}


def report(evaluation: Evaluation) -> Iterator[str]:
    """All that `fastlm evaluate` prints."""
    errors = evaluation.errors
    yield from error_table("landmark", [*zip(evaluation.names, errors.T, strict=True), ("all", errors)])
    known = errors[np.isfinite(errors)]
    yield ""
    yield "Within " + ", ".join(f"{limit} mm: {(known <= limit).mean():.1%}" for limit in WITHIN)
    failed = f"; {len(evaluation.failed):,} more have labels but failed" if evaluation.failed else ""
    yield f"Scans compared: {len(evaluation.ids):,}{failed}"
    yield "Scale: " + ", ".join(f"{source} on {count:,}" for source, count in Counter(evaluation.scale_sources).items())
    for title, groups in evaluation.groups.items():
        yield ""
        yield from error_table(title, split(evaluation, groups).items())
        truth = {scan_id: as_class(group) for scan_id, group in groups.items() if scan_id in evaluation.classes}
        stated = set(truth.values())
        # A column of expressions has no matrix.
        if truth and ("occlu" in title or 2 * len(stated & {UNOCCLUDED, *evaluation.classes.values()}) >= len(stated)):
            yield ""
            yield from confusion_table(truth, evaluation.classes)


def validation_report(found: Validation) -> Iterator[str]:
    """What `fastlm evaluate` prints after `report`."""
    yield from ("", "Bias is fastlm minus the labels, in mm: x to the subject's left, y up, z forwards.")
    yield from _shown(found.landmarks, "landmark", *(f"{what}_{axis}" for what in ("bias", "icc") for axis in "xyz"))
    if found.measures:
        yield from ("", "Measures: fastlm minus the labels, with Bland and Altman's 95% limits of agreement.")
        yield from _shown(found.measures, "measure", "unit", "n", "bias", "lower_limit", "upper_limit", "icc")
    if found.raters:
        yield from ("", "Mean distance between two placings, in mm, over the points that every rater placed.")
        yield from _shown(
            [row for row in found.raters if row["landmark"] == "all"], "first", "second", "n", "mean_mm", "sd_mm"
        )
        yield ""
        yield from _shown(found.landmarks, "landmark", "fastlm_to_raters_mm", "between_raters_mm")


def _shown(rows: Sequence[Row], *columns: str) -> list[str]:
    def text(cell: object) -> str:
        return str(cell) if not isinstance(cell, float) else f"{round(cell, 2) + 0.0:.2f}" if np.isfinite(cell) else "-"

    return aligned(
        [[name.replace("_", " ") for name in columns], *([text(row[name]) for name in columns] for row in rows)]
    )


def write_rows(rows: Sequence[Row], path: PathLike) -> None:
    rounded = ([round(cell, 4) if isinstance(cell, float) else cell for cell in row.values()] for row in rows)
    write_csv(path, list(rows[0]), rounded)


def write_errors(evaluation: Evaluation, path: PathLike) -> None:
    """A row for each label."""
    offsets = (evaluation.automatic - evaluation.labelled).round(4)
    scans = zip(evaluation.ids, evaluation.errors, evaluation.scale_sources, offsets, strict=True)
    rows = (
        [scan_id, name, float(error), *(groups.get(scan_id) for groups in evaluation.groups.values()), *offset, source]
        for scan_id, errors, source, own in scans
        for name, error, offset in zip(evaluation.names, errors, own.tolist(), strict=True)
        if np.isfinite(error)
    )
    write_csv(
        path, ["scan", "landmark", "error_mm", *evaluation.groups, "dx_mm", "dy_mm", "dz_mm", "scale_source"], rows
    )
