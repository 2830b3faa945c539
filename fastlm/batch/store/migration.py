"""What older formats hold in another shape. A field that was merely added needs nothing here: see `Field.since`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from fastlm.batch.store.hdf_read import StoredFile
from fastlm.batch.store.journal import Entry
from fastlm.batch.store.records import Source, landmarks_from_text
from fastlm.batch.store.work import HINTS, POINT, UNITS, Act, Work, placing, work_entry
from fastlm.core.reasons import Reason

# Format 1 kept only the sentences. The first phrase that one holds gives its code.
REASON_PHRASES = {
    "the scan has changed since": "another_face",
    "corrections are not used": "unused_corrections",
    "may not be a face": "doubtful_face",
    "more than one face": "several_faces",
    "in the stated unit": "stated_unit",
    "of the face is seen": "little_seen",
    "unlike any face": "unlike_model",
    "uncertain throughout": "uncertain_throughout",
    "uncertain around": "uncertain_landmarks",
}
FAILURE_PHRASES = {
    ": it crashed the process": "crashed",
    ": no face found": "no_face",
    ": unexpected ": "unexpected",
    " hints": "bad_points",
    ": the corrected ": "bad_points",
}


def reason_of_version_1(text: str) -> Reason:
    named = re.search("uncertain around (.*), although", text)
    code = next((code for phrase, code in REASON_PHRASES.items() if phrase in text), "other")
    return Reason(text, code, named[1].split(", ") if named else ())


def failure_of_version_1(text: str) -> Reason:
    return Reason(text, next((code for phrase, code in FAILURE_PHRASES.items() if phrase in text), "unreadable"))


def work_of_version_1(file: StoredFile) -> dict[str, Work]:
    """It kept the scale and the hints with each result, and the points in a table of their own."""
    acts: dict[str, list[Act]] = defaultdict(list)
    for table in ("scans", "failures"):
        columns = (file.texts(f"{table}/{name}") for name in ("id", "source/sha256", "source/units", "source/hints"))
        for scan_id, *stated in zip(*columns, strict=True):
            acts[scan_id] += _stated(*stated)
    columns = (file.texts(f"corrections/{name}") for name in ("id", "sha256", "landmark"))
    for scan_id, sha256, name, point in zip(*columns, file.read("corrections/point"), strict=True):
        acts[scan_id] += placing({name: point}, Source(sha256=sha256))
    return {scan_id: Work(tuple(done)) for scan_id, done in acts.items() if done}


def entries_of_version_1(entry: Entry, work: Work) -> Iterator[Entry]:
    """Today's journal entries for an old one. `work` is that of its scan so far."""
    if entry["kind"] == "correction":
        kinds = {POINT}
        acts = placing(landmarks_from_text(entry["landmarks"]), Source(sha256=entry["sha256"]))
        yield {"kind": "superseded", "id": entry["id"], "fits": [{"landmarks": text} for text in entry["superseded"]]}
    elif entry["kind"] in ("scans", "failures"):
        kinds = {UNITS, HINTS}
        acts = _stated(entry["source/sha256"], entry["source/units"], entry["source/hints"])
        yield entry
    else:
        yield entry
        return
    # The old format dropped a scale when the file changed, and an entry without one withdraws nothing.
    dropped = [act.key for act in work.acts if act.kind in kinds - {UNITS}]
    yield work_entry(entry["id"], acts, dropped)


def _stated(sha256: str, units: str, hints: str) -> list[Act]:
    return [Act(kind, "", value, sha256) for kind, value in ((UNITS, units), (HINTS, hints)) if value]
