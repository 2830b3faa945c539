"""The hints that a run is given, scan by scan."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fastlm.batch.store.records import landmarks_to_text
from fastlm.batch.store.work import HINTS, Work
from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import Landmarks
from fastlm.model import Model

# From a scan's id and the work on it to what the run states: hints as text, "" for none, or None for no change.
HintsOf = Callable[[str, Work], str | None]


def read_hints(hints: Any, files: Mapping[str, Path | None], model: Model) -> tuple[HintsOf, list[str]]:
    """The hints for these scans (id to path), and a warning for each file that was not used."""
    if hints is None or isinstance(hints, Landmarks):
        return lambda *_: None if hints is None else landmarks_to_text(hints), []
    warnings, strays = [], []
    if isinstance(hints, str | os.PathLike):
        from fastlm.formats.labels import read_labels

        known = {name for barycentric in model.landmark_sets.values() for name in barycentric.names}
        labels = read_labels(hints, files, known)
        if not labels.found and not labels.unmatched:
            warnings.append(f"{hints}: it holds no landmark files")
        hints, strays = labels.found, labels.strays
        warnings += [f"not used as hints: {message}" for message in labels.unmatched.values()]
    if not isinstance(hints, Mapping) or not all(isinstance(value, Landmarks) for value in hints.values()):
        raise ArgumentError("hints must be a path, Landmarks, or a mapping from scan id to Landmarks")
    warnings += [f"not used as hints: no scan has the id {scan_id}" for scan_id in hints if scan_id not in files]
    given = {landmarks_to_text(landmarks) for landmarks in (*strays, *hints.values())}

    def hints_of(scan_id: str, work: Work) -> str | None:
        # A scan that was renamed keeps its hints while they are still given, under its former name.
        if scan_id not in hints and any(act.kind == HINTS and act.value in given for act in work.acts):
            return None
        return landmarks_to_text(hints.get(scan_id))

    return hints_of, warnings
