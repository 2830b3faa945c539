"""Tracking into a results file, by the run that `detect_many` makes."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from fastlm.batch.naming import name_scans
from fastlm.batch.run import Options, Summary, prepare, run_scans
from fastlm.batch.store.records import TRACKED
from fastlm.batch.warping import warped
from fastlm.change.tracking import Tracker
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.detection.pipeline import Detector
from fastlm.formats import as_scan
from fastlm.formats.listing import PathLike, in_natural_order
from fastlm.model import Model

RUN_UP = 24  # frames, after which nothing is left of how a fit started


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
    sequence = _Sequence(Tracker(setup.model, setup.landmark_set), [*scans.values()])
    setup, header = replace(setup, detector=sequence), replace(header, method=TRACKED)
    options = Options(
        jobs=1, units=units, retry=retry, carry=carry, progress=progress, on_failure=on_failure, on_compile=on_compile
    )
    return run_scans(scans, folder, output, setup, header, options)


@dataclass
class _Sequence:
    """A run that goes on agrees with one that was never interrupted.

    For that, the shape is always learned from the opening frames, and the frames before the first that is due are
    tracked again.
    """

    tracker: Tracker
    frames: list[Any]
    done: int | None = None  # the number of the frame after the last that was tracked

    def __call__(self, scan: Scan) -> "_Frame":
        return _Frame(self, scan)

    def follow(self, scan: Scan, stated: float | None, hints: Landmarks | None) -> Result:
        if self.done is None:
            self.tracker.learn(self.frames, stated)
        done, number = self.done or 0, self._number_of(scan)
        if not number - RUN_UP <= done <= number:
            done = max(number - RUN_UP, 0)
            self.tracker.lose()
        self.done = number + 1
        for frame in self.frames[done:number]:
            with suppress(Exception):  # whatever is wrong with that frame is its own failure, and not this one's
                self.tracker.follow(as_scan(frame), stated)
        return self.tracker.follow(scan, stated, hints)

    def _number_of(self, scan: Scan) -> int:
        """Frames mostly come in order. One that is not found counts as the next."""
        done = self.done or 0
        numbers = chain(range(done, len(self.frames)), range(done))
        return next((number for number in numbers if _is_frame(scan, self.frames[number])), done)


def _is_frame(scan: Scan, frame: Any) -> bool:
    return scan.name == os.path.abspath(frame) if isinstance(frame, str | os.PathLike) else scan is frame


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
