"""The report's HTML. Users' text reaches it only as JSON, which the script puts into text nodes."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from fastlm.core.result import Result
from fastlm.picture.faces import MARKERS, marker_kinds, marker_places

HERE = Path(__file__).parent
STATUSES = ("failed", "review", "ok")  # worst first
Entry = dict[str, Any]


def result_entry(scan_id: str, result: Result) -> Entry:
    """What the page shows of a result."""
    radii, kinds = np.array(list(result.uncertainty.values())), marker_kinds(result)
    known = radii[np.isfinite(radii)]
    hundredths = np.where(np.isfinite(radii), np.minimum(radii * 100, 30_000).round(), -1)
    codes = list(map(list(MARKERS).index, kinds))
    # A row of 16-bit numbers for each landmark: x and y in each panel, the uncertainty, and the kind of marker.
    table = np.column_stack([*marker_places(result), hundredths, codes]).astype("<i2")
    return {
        "id": scan_id,
        "status": result.status,
        "reasons": result.reasons,
        "notes": list(result.notes),
        "uncertainty": round(float(known.mean()), 2) if len(known) else None,
        "unseen": kinds.count("covered") + kinds.count("outside"),
        "manual": len(result.manual),
        "scale": f"{result.mm_per_unit:.4g} mm per unit, {result.scale_source}",
        "occlusion": result.occlusion_class,
        "landmarks": base64.b64encode(table.tobytes()).decode(),
    }


def failure_entry(scan_id: str, message: str) -> Entry:
    return {"id": scan_id, "status": "failed", "reasons": [message], "notes": []}


def page(entries: list[Entry], facts: dict[str, Any]) -> str:
    """The whole page, with the worst scans first."""
    data = {**facts, "kinds": list(MARKERS), "scans": sorted(entries, key=_badness)}
    script, style = ((HERE / f"page.{suffix}").read_text("utf-8") for suffix in ("js", "css"))
    return Template((HERE / "page.html").read_text("utf-8")).substitute(
        # With no "<" in it, nothing in the data can end its element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
    )


def _badness(entry: Entry) -> tuple[Any, ...]:
    return STATUSES.index(entry["status"]), -(entry.get("uncertainty") or 0), -entry.get("unseen", 0), entry["id"]


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
