"""What a validation paper reports: bias, ICC and limits of agreement, against one rater or several."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.evaluation.agreement import icc, limits_of_agreement
from fastlm.evaluation.errors import Evaluation
from fastlm.formats.files import PathLike
from fastlm.formats.names import match_names
from fastlm.measuring import Measure
from fastlm.measuring.definitions import POWERS, possible_measures
from fastlm.measuring.formulas import value_of
from fastlm.measuring.scale import SCALE_SOURCES
from fastlm_kernels.arrays import Floats

Row = dict[str, Any]
OURS = "fastlm"


@dataclass(frozen=True, eq=False)
class Validation:
    """Each table is a list of rows, by column, as `pandas.DataFrame` takes it."""

    evaluation: Evaluation  #: against the labels, or against the raters' mean
    landmarks: list[Row]  #: error, bias and ICC along each axis
    measures: list[Row]  #: limits of agreement and ICC
    raters: list[Row]  #: the distance between each two placings; empty with one set of labels
    values: dict[Measure, Floats]  #: (scans, 2): from fastlm's points, and from the labels


def validate(evaluations: Evaluation | Mapping[str, Evaluation], measures: PathLike | None = None) -> Validation:
    """From `evaluate` on one set of labels, or from each rater's name to `evaluate` on theirs, of the same results.

    The measures are those that the labels allow, of the standard ones and a TOML file's.
    """
    given = {"": evaluations} if isinstance(evaluations, Evaluation) else evaluations
    if not isinstance(given, Mapping) or not given or not all(isinstance(one, Evaluation) for one in given.values()):
        raise ArgumentError("give an Evaluation, or a mapping from each rater's name to one")
    pooled, placings = _pooled(list(given.values()))
    source = max(pooled.scale_sources, key=SCALE_SOURCES.index)
    landmarks = [_landmark(pooled, placings, column) for column in range(len(pooled.names))]
    rows, values = [], {}
    for one, found in _measured(pooled, placings, measures):
        both = np.column_stack([found[0], _mean(found[1:])])
        if (limits := limits_of_agreement(both[:, 0] - both[:, 1])).n:
            values[one] = both
            rows.append({"measure": one.name, "unit": one.unit, **limits._asdict(), **icc(both)._asdict()})
            if len(placings) > 1:
                rows[-1] |= {f"raters_{name}": value for name, value in icc(found[1:].T)._asdict().items()}
    raters = list(_pairs(pooled, placings, list(given))) if len(placings) > 1 else []
    tables = ([row | {"scale_source": source} for row in table] for table in (landmarks, rows, raters))
    return Validation(pooled, next(tables), next(tables), next(tables), values)


def _mean(values: Floats) -> Floats:
    """Along the first axis, of what is not NaN."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def _pooled(evaluations: list[Evaluation]) -> tuple[Evaluation, Floats]:
    """(against the mean of the raters who placed each point, all their points as (raters, scans, landmarks, 3))."""
    if len(evaluations) == 1:
        return evaluations[0], evaluations[0].labelled[None]

    def joined(field: str) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(item for one in evaluations for item in getattr(one, field)))

    ids, names = tuple(sorted(joined("ids"))), joined("names")
    placings = np.full((len(evaluations), len(ids), len(names), 3), np.nan)
    automatic, seen, sources = placings[0].copy(), np.zeros((len(ids), len(names)), bool), dict[str, str]()
    for own, one in zip(placings, evaluations, strict=True):
        places = np.ix_(np.searchsorted(ids, one.ids), np.array([names.index(name) for name in one.names]))
        own[places], automatic[places], seen[places] = one.labelled, one.automatic, one.seen
        sources |= dict(zip(one.ids, one.scale_sources, strict=True))
    labelled, classes = _mean(placings), {key: value for one in evaluations for key, value in one.classes.items()}
    errors, scales = np.linalg.norm(automatic - labelled, axis=2), tuple(sources[one] for one in ids)
    remarks = {field: joined(field) for field in ("failed", "problems", "notes", "files")}
    points = {"automatic": automatic, "labelled": labelled, "seen": seen}
    fields: dict[str, Any] = {"classes": classes, "scale_sources": scales, **remarks, **points}
    return replace(evaluations[0], ids=ids, names=names, errors=errors, **fields), placings


def _landmark(pooled: Evaluation, placings: Floats, column: int) -> Row:
    ours, labelled, raters = pooled.automatic[:, column], pooled.labelled[:, column], placings[:, :, column]
    row: Row = {"landmark": pooled.names[column], **_summary(pooled.errors[:, column])}
    for axis, name in enumerate("xyz"):
        limits = limits_of_agreement(ours[:, axis] - labelled[:, axis])
        row |= {f"bias_{name}": limits.bias, f"sd_{name}": limits.sd}
        row[f"icc_{name}"] = icc(np.column_stack([ours[:, axis], labelled[:, axis]])).icc
    if len(raters) > 1:
        # Single placings on both sides: against their mean, fastlm would look better than the raters by design.
        raters = np.where(np.isfinite(raters).all(axis=0), raters, np.nan)
        between = [first - second for first, second in combinations(raters, 2)]
        for title, offsets in {"fastlm_to_raters_mm": raters - ours, "between_raters_mm": np.array(between)}.items():
            row[title] = float(_mean(np.linalg.norm(offsets, axis=2).ravel()))
        row |= {f"raters_icc_{name}": icc(raters[:, :, axis].T).icc for axis, name in enumerate("xyz")}
    return row


def _summary(distances: Floats) -> Row:
    limits = limits_of_agreement(distances.ravel())
    return {"n": limits.n, "mean_mm": limits.bias, "sd_mm": limits.sd}


def _measured(pooled: Evaluation, placings: Floats, own: PathLike | None) -> Iterator[tuple[Measure, Floats]]:
    """Each measure, and its (1 + raters, scans) values. As in `measure`, none of fastlm's rests on an unseen point."""
    every = np.concatenate([pooled.automatic[None], placings]).transpose(2, 0, 1, 3)
    columns = {name: n for names in (match_names(pooled.names), pooled.names) for n, name in enumerate(names)}
    points = {name: every[column] for name, column in columns.items()}
    for one in possible_measures(pooled.names, own):
        if not one.legs:  # labels have no surface
            with np.errstate(divide="ignore", invalid="ignore"):
                values = value_of(one, points, {})
            values[0, ~pooled.seen[:, [columns[name] for name in one.to_see]].all(axis=1)] = np.nan
            if one.unit in POWERS:
                values[:, np.array(pooled.scale_sources) == "unknown"] = np.nan
            yield one, values


def _pairs(pooled: Evaluation, placings: Floats, raters: list[str]) -> Iterator[Row]:
    complete = np.where(np.isfinite(placings).all(axis=0), placings, np.nan)
    for (first, one), (second, other) in combinations(
        [(OURS, pooled.automatic), *zip(raters, complete, strict=True)], 2
    ):
        distances = np.linalg.norm(one - other, axis=2)
        for name, own in (*zip(pooled.names, distances.T, strict=True), ("all", distances)):
            yield {"first": first, "second": second, "landmark": name, **_summary(own)}
