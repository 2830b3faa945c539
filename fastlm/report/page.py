"""What the report's page is filled with. The script gets users' text as JSON, and puts it into text nodes."""

import base64
from collections import Counter
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np

from fastlm.batch.choosing import STATUSES, rank, some
from fastlm.batch.store import Results
from fastlm.core.reasons import Reason
from fastlm.core.result import Decision, Result
from fastlm.core.version import __version__
from fastlm.model.glossary import describe
from fastlm.picture.faces import marker_places
from fastlm.picture.markers import MARKERS, marker_codes, marker_kinds
from fastlm.picture.pages import render

TEMPLATE = Path(__file__).with_name("page.html")
# The other groups that a button shows, and the part of an entry that puts a scan in each.
GROUPS = {"accepted": "decision", "corrected": "manual", "stand-in": "warning", "duplicate": "twins"}
Entry = dict[str, Any]


def result_entry(scan_id: str, result: Result) -> Entry:
    """What the page shows of a result."""
    radii, kinds = np.array(list(result.uncertainty.values())), marker_kinds(result)
    known = radii[np.isfinite(radii)]
    hundredths = np.where(np.isfinite(radii), np.minimum(radii * 100, 30_000).round(), -1)
    # A row of 16-bit numbers for each landmark: x and y in each panel, the uncertainty, and the kind of marker.
    table = np.column_stack([*marker_places(result), hundredths, marker_codes(result)]).astype("<i2")
    return {
        "id": scan_id,
        "status": result.status,
        "reasons": result.reasons,
        "doubted": [name for reason in result.reasons for name in reason.landmarks],
        "decision": _acceptance(result.decision) if result.decision else None,
        "notes": list(result.notes),
        "uncertainty": round(float(known.mean()), 2) if len(known) else None,
        "unseen": kinds.count("covered") + kinds.count("outside"),
        "manual": len(result.manual),
        "scale": f"{result.mm_per_unit:.4g} mm per unit, {result.scale_source}",
        "occlusion": result.occlusion_class,
        "landmarks": base64.b64encode(table.tobytes()).decode(),
    }


def failure_entry(scan_id: str, message: Reason) -> Entry:
    return {"id": scan_id, "status": "failed", "reasons": [message], "notes": []}


def page(entries: list[Entry], results: Results) -> str:
    """The whole page, with the worst scans first, and the excluded ones apart."""
    shown = {entry["id"]: entry for entry in entries}
    for ids in results.duplicates:
        twins = [scan_id for scan_id in ids if scan_id in shown]
        for scan_id in twins if len(twins) > 1 else ():
            shown[scan_id]["twins"] = f"The same scan is there under {len(twins):,} ids: {some(twins)}"
    headings = {reason.code: reason.heading for entry in entries for reason in entry["reasons"]}
    for entry in entries:
        entry["groups"] = ["all", entry["status"], *(group for group, part in GROUPS.items() if entry.get(part))]
        entry["codes"] = [] if entry["status"] == "ok" else sorted({reason.code for reason in entry["reasons"]})
    groups, codes = (Counter(one for entry in entries for one in entry[part]) for part in ("groups", "codes"))
    radii = [entry["uncertainty"] for entry in entries if entry.get("uncertainty") is not None]
    header, names = results.header, results.landmark_names
    return render(
        TEMPLATE,
        title=results.path.name,
        about=f"fastlm {__version__}, model {header.model_digest[:12] or 'unknown'}, method {header.method}",
        counts={group: groups[group] for group in ("all", *STATUSES[:-1], *filter(groups.get, GROUPS))},
        causes=[(code, headings[code], count) for code, count in codes.most_common()],
        uncertainty=median_high(radii) if radii else None,
        unseen=sum(bool(entry.get("unseen")) for entry in entries),
        excluded=[(scan_id, one.note, one.by, _day(one)) for scan_id, one in results.excluded.items()],
        data={
            "names": names,
            "terms": [describe(name)[0] for name in names],
            "kinds": list(MARKERS),
            "scans": sorted(entries, key=_badness),
        },
    )


def _acceptance(decision: Decision) -> str:
    by, note = decision.by and f" by {decision.by}", decision.note and f": {decision.note}"
    return f"Accepted{by} on {_day(decision)}{note}"


def _day(decision: Decision) -> str:
    return decision.at.partition("T")[0]


def _badness(entry: Entry) -> tuple[Any, ...]:
    return *rank(entry["status"], entry.get("uncertainty"), entry.get("unseen", 0)), entry["id"]
