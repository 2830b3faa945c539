"""One scan's page, to read or to print."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results
from fastlm.cohort.norms import Norms, load_norms
from fastlm.cohort.norms.ages import ages_and_sexes
from fastlm.cohort.norms.scoring import USUAL
from fastlm.core.errors import ArgumentError
from fastlm.core.result import EXCLUDED, Result
from fastlm.core.units import parse_units
from fastlm.formats.files import PathLike, suffix_of
from fastlm.formats.labels import ScanIndex
from fastlm.formats.subjects import read_subjects
from fastlm.formats.table import encoded
from fastlm.measuring import Measure, Measurements, Scores, measure
from fastlm.measuring.asymmetry import COLOUR_LIMIT, Mirror
from fastlm.measuring.definitions import SYMBOLS
from fastlm.measuring.scale import Scale, settled_scale
from fastlm.picture.pages import render
from fastlm.picture.painting import paint
from fastlm.picture.plots import figure_bytes
from fastlm.report.drawing import Subject, draw
from fastlm_kernels.arrays import Floats

PAGE = Path(__file__).with_name("person.html")
Z_LIMIT = 4.0  # where a map's colours are full, and a bar ends
DPI = 200
SECTIONS = {
    "Deviations and tilts": ("to_plane", "to_line", "signed", "tilt"),
    "Asymmetry": ("asymmetry",),
    "Distances": ("distance",),
    "Along the surface": ("surface",),
    "Angles": ("angle",),
    "Indices": ("index",),
    "Areas": ("area",),
}
SIDES = {"_l": ", left", "_r": ", right"}


def write_person(
    results: Results,
    scan: str,
    path: PathLike,
    *,
    subjects: PathLike | None = None,
    norms: PathLike | None = None,
    measures: PathLike | None = None,
    units: str | float | None = None,
    color: bool = False,
    root: PathLike | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Write a page with one scan's pictures and measures, and return the warnings that it shows.

    `norms` add z-scores, at the age and sex that the sheet `subjects` gives. Nothing else of the sheet is shown.
    """
    if suffix_of(path, (".html", ".htm")) is None:
        raise ArgumentError(f"{path}: a report's name must end in .html")
    if norms and not subjects:
        raise ArgumentError("--norms needs --subjects, a sheet with the scan's age and sex")
    scan_id = _only_id(results, scan)
    result, source = results[scan_id], results.source(scan_id)
    if root is not None:
        source = replace(source, path=str(Path(root).absolute() / scan_id))
    sources = [subjects, norms, source.path]
    outputs = outputs_from(results, "report: one scan", sources=sources, inputs=[measures], overwrite=overwrite)
    outputs.check(path)

    table = measure(results, measures, units=units, ids=[scan_id], jobs=1)
    scale = settled_scale(result, parse_units(units), results.template)
    jpeg, stand_in = draw(color, Subject(source, result))
    warnings = [f"To review: {reason}" for reason in result.reasons if result.status == "review"]
    warnings += ["The picture shows the dense points, since the scan could not be read"] * bool(stand_in)
    warnings += [f"No length is given: {scale.doubt}"] * bool(scale.doubt)
    facts = {"Scale": f"{scale.mm_per_unit:.4g} mm per unit, {scale.source}"}
    if result.reasons and result.status == "ok":
        facts["Accepted despite"] = "; ".join(result.reasons)
    if result.manual:
        facts["Placed by a person"] = ", ".join(result.manual)
    scores, departure, unscored = None, None, {}
    if subjects:
        sheet = read_subjects(subjects, [*results, *results.failures])
        (age,), (sex,) = ages_and_sexes(sheet, [scan_id])
        facts = {"Age": f"{age:.1f} years" if age == age else "not given", "Sex": sex or "not given"} | facts
    if norms:
        reference = load_norms(norms)
        scores = reference.score(table, sheet)
        unscored = _by_reason(table, np.where(table.reasons[0] == "", scores.reasons[0], ""))
        facts["Reference"] = scores.reference
        if not np.isfinite(scores.z).any():
            warnings.append(f"No z is given: {max(unscored, key=lambda why: len(unscored[why]), default='no value')}")
        elif isinstance(reference, Norms) and sex:
            try:
                z = reference.departure(result, age, sex, units=units).z
                departure = _map(result, z, "Standard deviations out of the expected face", Z_LIMIT, np.abs(z) > USUAL)
            except ArgumentError as error:
                warnings.append(f"There is no map against the expected face: {error}")
    page = render(
        PAGE,
        scan=scan_id,
        status=result.status,
        facts=facts.items(),
        warnings=warnings,
        picture=jpeg,
        departure=departure,
        asymmetry=_asymmetry_map(results, result, scale),
        sections={title: rows for title, kinds in SECTIONS.items() if (rows := [*_rows(table, scores, kinds)])},
        scored=scores is not None and np.isfinite(scores.z).any(),
        empty=_by_reason(table, table.reasons[0]),
        unscored=unscored,
        model=results.header.model_digest[:12],
        usual=USUAL,
        limit=Z_LIMIT,
    )
    outputs.write(path, encoded(page))
    return warnings


def _only_id(results: Results, name: str) -> str:
    found = ScanIndex([*results, *results.failures]).inside(name)
    if len(found) != 1:
        cause = f"{name!r} fits both {found[0]} and {found[1]}" if found else f"no scan is named {name!r}"
        raise ArgumentError(f"{results.path}: {cause}")
    if results.status(found[0]) in (EXCLUDED, "failed"):
        raise ArgumentError(f"{results.path}: {found[0]} has no page, since its status is {results.status(found[0])}")
    return found[0]


def _map(result: Result, values: Floats, label: str, limit: float, outline: np.ndarray | None = None) -> bytes | None:
    if np.isnan(values).all():
        return None
    return figure_bytes(paint(result, values, label=label, limit=limit, outline=outline), dpi=DPI)


def _asymmetry_map(results: Results, result: Result, scale: Scale) -> bytes | None:
    if scale.doubt or not np.isfinite(result.dense).all():
        return None
    gaps = (
        Mirror(results.template).asymmetry(scale.mm_per_unit * (result.dense - result.dense[0]), result.observed).gaps
    )
    return _map(result, gaps, "mm out of the mirror image", COLOUR_LIMIT)


def _rows(table: Measurements, scores: Scores | None, kinds: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    for column, one in enumerate(table.measures):
        if one.kind in kinds and not table.reasons[0, column]:
            signed = one.kind in SECTIONS["Deviations and tilts"]
            numbers = {"value": table.values, "uncertainty": table.uncertainties}
            numbers |= {"low": scores.low, "high": scores.high, "z": scores.z} if scores else {}
            row = {name: float(array[0, column]) for name, array in numbers.items()}
            spec = "z,.0f" if one.kind == "area" else "z.1f"
            yield row | {
                "name": _title(one),
                "unit": SYMBOLS[one.unit],
                "spec": spec,
                "sign": "+" * signed,
                "of": _ends(one),
            }


def _title(one: Measure) -> str:
    side = SIDES.get(one.name[-2:], "")
    words = (one.name[:-2] if side else one.name).replace("_e_line", "_E-line").replace("_", " ")
    return words[:1].upper() + words[1:] + side


def _ends(one: Measure) -> str:
    return " / ".join(map(_ends, one.parts)) or "\N{EN DASH}".join(one.landmarks)


def _by_reason(table: Measurements, reasons: np.ndarray) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for one, reason in zip(table.measures, reasons, strict=True):
        if reason:
            groups.setdefault(reason, []).append(_title(one))
    return groups
