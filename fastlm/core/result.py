"""What detection gives for one scan."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason, as_reason
from fastlm_kernels.arrays import Bools, Floats, Ints

VISIBILITIES = ("seen", "covered", "outside")
ACCEPTED, EXCLUDED = "accepted", "excluded"
DENSE_FIELDS = ("dense", "triangles", "observed")


@dataclass(frozen=True)
class Decision:
    """What a person decided about a scan."""

    verdict: str  # ACCEPTED or EXCLUDED
    note: str = ""
    by: str = ""
    at: str = ""  # ISO 8601, in UTC
    outdated: bool = False  # whether the scan has changed since: an acceptance then lapses, and an exclusion holds


def status_of(doubted: bool, decision: Decision | None) -> str:
    """The status of a result that has reasons for review, or has none."""
    if decision is None:
        return "review" if doubted else "ok"
    return EXCLUDED if decision.verdict == EXCLUDED else "review" if decision.outdated else "ok"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Landmarks and dense points, in the scan's own frame and units."""

    landmarks: Landmarks  #: from name to (3,) point
    dense: Floats  #: (P, 3) float64: row i is the same anatomical point on every scan
    triangles: Ints  #: (T, 3) int32: the template's
    template_id: str  #: results with the same id have the same rows
    observed: Bools  #: (P,): False where a dense point is inferred
    uncertainty: Mapping[str, float]  #: mm: the radius that holds the true point 9 times in 10; NaN if uncalibrated
    visibility: Mapping[str, str]  #: for each landmark: "seen", "covered" or "outside"
    occlusion_class: str | None  #: None if the model has no classifier
    pose: Floats  #: (4, 4): from the scan's frame and units to the face frame, in mm
    mm_per_unit: float  #: if the scale is unknown: what it would be for a face of average size
    scale_source: str  #: "stated", "guessed" or "unknown"
    reasons: tuple[Reason, ...] = ()  #: why someone should look at this scan, or had to before it was accepted
    notes: tuple[str, ...] = ()  #: remarks that need no review, such as a missing texture
    manual: tuple[str, ...] = ()  #: the landmarks that a person placed
    decision: Decision | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "reasons", tuple(map(as_reason, self.reasons)))

    @property
    def status(self) -> str:
        """Either "ok" or "review"; or "excluded", which only a person decides. An accepted scan is ok."""
        return status_of(bool(self.reasons), self.decision)

    @property
    def occluded(self) -> tuple[str, ...]:
        """The names of the covered landmarks."""
        return tuple(name for name, state in self.visibility.items() if state == "covered")

    def to_dict(self, *, dense: bool = True) -> dict[str, Any]:
        """The status and every field in plain types, valid as strict JSON: None stands for NaN.

        A reason has its `code`, `text` and `landmarks`. `dense=False` leaves out `dense`, `triangles` and `observed`.
        """
        names = ["status", *(field.name for field in fields(self))]
        return {name: _plain(getattr(self, name)) for name in names if dense or name not in DENSE_FIELDS}

    def __repr__(self) -> str:
        return f"<Result {self.status}: {len(self.landmarks)} landmarks, {len(self.dense)} dense points>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows: the landmarks on the dense points, since a result does not hold its scan."""
        from fastlm.picture.faces import as_png, picture

        return as_png(picture(None, self))


def _plain(value: Any) -> Any:
    match value:
        case Reason():
            return _plain({"code": value.code, "text": str(value), "landmarks": value.landmarks})
        case str():  # a file name that is not valid in its encoding reaches a note with surrogates
            return value.encode("utf-8", "backslashreplace").decode()
        case Decision():
            return _plain(asdict(value))
        case Mapping():
            return {_plain(key): _plain(item) for key, item in value.items()}
        case np.ndarray() | np.generic():
            return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
        case list() | tuple():
            return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
