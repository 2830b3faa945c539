"""A change as rows, the same for one pair and for a study."""

from collections.abc import Iterator

import numpy as np

from fastlm.change.difference import Change
from fastlm.formats.files import PathLike
from fastlm.measuring.regions import REGIONS

COLUMNS = (
    *("before", "after", "status", "kind", "name", "change", "noise", "exceeds_noise", "unit"),
    *("x", "y", "z", "value_before", "value_after", "gained", "lost", "seen", "reason", "scale_source"),
)
WHOLE = "face"  # in place of a region's name
DECIMALS = 3
Row = dict[str, object]


def rows_of(change: Change, measures: PathLike | None = None) -> list[Row]:
    """A row for each volume, landmark and measure. One that cannot be given has a reason."""
    rows = [*_regions(change), *_landmarks(change)]
    for name, one in change.measures(measures).items():
        values = {"value_before": one.before, "value_after": one.after}
        rows.append(_row("measure", name, one.change, one.noise, one.unit, one.reason, **values))
    shared = {"status": change.status, "scale_source": change.scale_source}
    return [row | shared | {"reason": row["reason"] or "; ".join(change.reasons)} for row in rows]


def cells(row: Row, before: str, after: str) -> list[object]:
    values = ({"before": before, "after": after} | row).get
    return [round(value, DECIMALS) + 0.0 if isinstance(value, float) else value for value in map(values, COLUMNS)]


def _regions(change: Change) -> Iterator[Row]:
    for region in (None, *(name for name in REGIONS if change.has_region(name))):
        name, seen = region or WHOLE, change.seen(region)
        reason = "" if seen else "it is not seen in both scans"
        parts = {"gained": change.gained(region), "lost": change.lost(region), "seen": seen}
        yield _row("volume", name, change.volume(region), change.volume_noise(region), "ml", reason, **parts)


def _landmarks(change: Change) -> Iterator[Row]:
    for name, vector in change.movement.items():
        noise = change.movement_noise[name]
        axes = dict(zip("xyz", vector.tolist(), strict=True))
        reason = "" if noise < np.inf else "it is not seen in both scans"
        yield _row("landmark", name, float(np.linalg.norm(vector)), noise, "mm", reason, **axes)


def _row(kind: str, name: str, change: float, noise: float, unit: str, reason: str, **more: float) -> Row:
    figures = {"change": change, "noise": noise, "exceeds_noise": int(abs(change) > noise), **more}
    return {"kind": kind, "name": name, "unit": unit, "reason": reason, **({} if reason else figures)}
