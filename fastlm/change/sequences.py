"""Tracking into a results file, by the run that `detect_many` makes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fastlm.batch.naming import name_scans
from fastlm.batch.run import Summary, prepare, run_scans
from fastlm.batch.store.records import TRACKED
from fastlm.batch.warping import warped
from fastlm.change.tracking import LOOKAHEAD, Tracker
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.detection.pipeline import Detector
from fastlm.formats.listing import PathLike, in_natural_order
from fastlm.model import Model


def track_many(
    frames: PathLike | Iterable[PathLike] | Mapping[str, Any],
    output: PathLike,
    *,
    units: str | float | None = None,
    model: Model | PathLike | None = None,
    landmark_set: str | None = None,
    root: PathLike | None = None,
    retry: bool = False,
    carry: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
    on_failure: Callable[[str], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Summary:
    """Track one person's frames, in the natural order of their ids, and store the results in `output`.

    The arguments are those of `detect_many`. Only the frames that are new, changed or interrupted are done.
    """
    scans, folder = name_scans(frames, root, Path(output))
    scans = in_natural_order(scans)
    setup, header = prepare(model, "auto", landmark_set)
    sequence = _Sequence(Tracker(setup.model, setup.landmark_set), [*scans.values()][:LOOKAHEAD])
    setup, header = replace(setup, detector=sequence), replace(header, method=TRACKED)
    return run_scans(
        scans, folder, output, setup, header, 1, None, units, None, retry, carry, progress, on_failure, on_compile
    )


@dataclass
class _Sequence:
    """The shape is always learned from the opening frames, so that a run that goes on agrees with the one before."""

    tracker: Tracker
    opening: list[Any]

    def __call__(self, scan: Scan) -> "_Frame":
        return _Frame(self, scan)

    def follow(self, scan: Scan, stated: float | None, hints: Landmarks | None) -> Result:
        opening, self.opening = self.opening, []
        self.tracker.learn(opening, stated)
        return self.tracker.follow(scan, stated, hints)


@dataclass
class _Frame:
    sequence: _Sequence
    scan: Scan
    tracked: Result | None = None

    def detect(self, stated: float | None, hints: Landmarks | None, pinned: Landmarks | None) -> Result:
        if not pinned:
            self.tracked = self.sequence.follow(self.scan, stated, hints)
            return self.tracked
        if self.tracked:
            return warped(self.tracked, self.tracked.landmarks, pinned, self.scan.name, tracked=True)
        tracker = self.sequence.tracker  # it has a face only by a person's points
        return Detector(self.scan, tracker.model, "auto", tracker.landmark_set).detect(stated, hints, pinned)
