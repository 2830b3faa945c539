"""A result as one row of the `scans` table, and back."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from fastlm.batch.store.migration import failure_of_version_1, reason_of_version_1
from fastlm.batch.store.records import Header, Source
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason
from fastlm.core.result import VISIBILITIES, Result
from fastlm_kernels.arrays import Floats
from fastlm_schema import results as schema
from fastlm_schema.field import TEXT, SchemaError

Row = dict[str, Any]
LISTS = ("notes", "manual")


def array_dtype(header: Header, version: int | None = None) -> np.dtype:
    """The numbers of one row as a structured type, in today's format or an older one."""
    version = version or schema.VERSION
    sizes = {"landmark": len(header.landmark_names), "point": len(header.template.vertices)}
    fields = {name: field for name, field in schema.SCANS.items() if field.dtype != TEXT and field.since <= version}
    return np.dtype([(name, field.dtype, field.shape(sizes)[1:]) for name, field in fields.items()]).newbyteorder("<")


def upgraded(record: np.void, dtype: np.dtype) -> np.void:
    """A row of an older format as one of this type, with the defaults of the fields that it lacks."""
    row = np.empty(1, dtype)
    for name in dtype.names or ():
        row[name] = record[name] if name in (record.dtype.names or ()) else schema.SCANS[name].default
    return row[0]


def source_texts(source: Source) -> dict[str, str]:
    return {f"source/{name}": getattr(source, name) for name in schema.SOURCE}


def source_from(text: Callable[[str], str]) -> Source:
    return Source(**{name: text(f"source/{name}") for name in schema.SOURCE})


def reasons_from(text: Callable[[str], str]) -> tuple[Reason, ...]:
    if (sentences := text("reasons")) == "[]":
        return ()
    if not (codes := text("reason_codes")):
        return tuple(map(reason_of_version_1, json.loads(sentences)))
    return tuple(Reason(one, *more) for one, more in zip(json.loads(sentences), json.loads(codes), strict=True))


def reason_codes(reasons: Iterable[Reason]) -> str:
    return json.dumps([(reason.code, reason.landmarks) for reason in reasons], ensure_ascii=False)


def failure_from(text: Callable[[str], str]) -> Reason:
    return Reason(text("message"), code) if (code := text("code")) else failure_of_version_1(text("message"))


def result_texts(result: Result) -> dict[str, str]:
    """Less the decision, which belongs to a person's work and is applied on reading."""
    reasons = [reason for reason in result.reasons if reason.code != "outdated_decision"]
    return {
        "reasons": json.dumps(reasons, ensure_ascii=False),
        "reason_codes": reason_codes(reasons),
        "scale_source": result.scale_source,
        "occlusion_class": result.occlusion_class or "",
        **{name: json.dumps(getattr(result, name), ensure_ascii=False) for name in LISTS},
    }


def result_arrays(result: Result, automatic: Landmarks | None, header: Header) -> Row:
    names = header.landmark_names
    automatic = result.landmarks if automatic is None else automatic
    if result.landmarks.names != names or automatic.names != names:
        raise SchemaError("its landmarks are not those of the file")
    if result.template_id != header.template.id or result.dense.shape != header.template.vertices.shape:
        raise SchemaError("its template is not that of the file")
    # Single precision is ample within a face, but not for a face that lies far from the origin.
    middle = result.dense[len(result.dense) // 2]
    origin = np.where(np.isfinite(middle), middle, 0)
    return {
        "landmarks": result.landmarks.points,
        "automatic": automatic.points,
        "uncertainty": [result.uncertainty[name] for name in names],
        "visibility": [VISIBILITIES.index(result.visibility[name]) for name in names],
        "dense_origin": origin,
        "dense_offsets": shifted(result.dense, -origin),
        "observed": result.observed,
        "pose": result.pose,
        "mm_per_unit": result.mm_per_unit,
    }


def shifted(points: Floats, shift: Floats) -> Floats:
    """points (n, 3) + shift, in double precision. NumPy's own way, row by row, takes four times as long."""
    moved = np.array(points, np.float64)
    for axis, step in enumerate(shift):
        moved[:, axis] += step
    return moved


def result_from(arrays: Mapping[str, Any], text: Callable[[str], str], header: Header) -> Result:
    names = header.landmark_names
    return Result(
        landmarks=Landmarks(names, arrays["landmarks"]),
        dense=shifted(arrays["dense_offsets"], arrays["dense_origin"]),
        triangles=header.template.triangles,
        template_id=header.template.id,
        observed=arrays["observed"].copy(),
        uncertainty=dict(zip(names, arrays["uncertainty"].tolist(), strict=True)),
        visibility={name: VISIBILITIES[code] for name, code in zip(names, arrays["visibility"].tolist(), strict=True)},
        occlusion_class=text("occlusion_class") or None,
        pose=arrays["pose"].copy(),
        mm_per_unit=float(arrays["mm_per_unit"]),
        scale_source=text("scale_source"),
        reasons=reasons_from(text),
        notes=tuple(json.loads(text("notes"))),
        manual=tuple(json.loads(text("manual"))),
    )
