"""Following one face through a sequence of frames."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any, TypeGuard

import numpy as np

from fastlm.change.person import Person, State
from fastlm.core.errors import ArgumentError, FastlmError
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason, failure_of
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units
from fastlm.detection.pipeline import Detector
from fastlm.detection.quality.uncertainty import MOSTLY_SEEN
from fastlm.formats import as_scan
from fastlm.formats.listing import in_natural_order, list_scans
from fastlm.geometry.transforms import face_pose, scale_of
from fastlm.model import Model, load_model
from fastlm.parallel.threads import single_threaded
from fastlm_kernels.arrays import Floats
from fastlm_kernels.move_points import move_points

WELL_SEEN = 0.7  # of the dense points: a first frame that shows so many is enough to learn the shape from
LOOKAHEAD, STRIDE = 48, 12  # frames: how far to look for a better one otherwise, and in what steps
NEARLY = 0.95  # of what the best frame shows: an earlier one is preferred, as likelier to be at rest
LOST_SHARE = 0.12  # of the face: when so much more or less of it is seen, detection looks at what has happened
# mm. Another person's face misfits by more than the first. A phone's depth camera bends one face by up to the second.
WORST_MISFITS = 0.15, 0.27
BENDING = 0.55  # the misfit that a scanner may cause, over its noise
FIRST_NOISE, LEARNING = 0.35, 0.2  # mm, and the share of a frame's own noise that is taken over
UNLIKE = Reason("it does not fit the face of the other frames, so it was landmarked by itself", "unlike_sequence")


def track(
    frames: Any,
    *,
    units: str | float | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    landmark_set: str | None = None,
) -> Iterator[Result]:
    """A Result for each frame of one person, in order, as the frames are read.

    `frames` is a folder, whose scans are taken in natural order, or any iterable of what `detect` takes. A frame that
    cannot be read, or has no face, gives a Result to review whose points are NaN. The options are as for `detect`.
    """
    model = model if isinstance(model, Model) else load_model(model)
    model.check_options("auto", landmark_set)
    stated = parse_units(units)
    if isinstance(frames, str | os.PathLike):
        frames = in_natural_order(list_scans(frames)).values()
    if not isinstance(frames, Iterable) or isinstance(frames, Mapping):
        raise ArgumentError(f"frames must be a folder, or scans in order, not {type(frames).__name__}")
    return _tracked(iter(frames), Tracker(model, landmark_set), stated)


def _tracked(frames: Iterator[Any], tracker: "Tracker", stated: float | None) -> Iterator[Result]:
    waiting: deque[Any] = deque()

    def opening() -> Iterator[Any]:
        for frame in frames:
            waiting.append(frame)
            yield frame

    def in_order() -> Iterator[Any]:
        while waiting:
            yield waiting.popleft()
        yield from frames

    tracker.learn(opening(), stated)
    for frame in in_order():
        try:
            result = tracker.follow(as_scan(frame), stated)
        except FastlmError as error:
            result = tracker.blank(failure_of(error))
        yield result


@dataclass(frozen=True, eq=False)
class _Key:
    """The last frame that was detected. Its uncertainties and reasons hold until the view of the face changes."""

    result: Result
    seen: Floats  # (S,): as in `State`


class Tracker:
    """Takes frames in order. Each starts from the last, or from detection if that fails."""

    def __init__(self, model: Model, landmark_set: str | None) -> None:
        self.model, self.own, self.landmark_set = model, _without_output(model), landmark_set
        self._person: Person | None = None
        self._state: State | None = None
        self._key: _Key | None = None
        self._noise = FIRST_NOISE  # the scanner's
        self._first: tuple[Scan, Result] | None = None  # so that the first frame is detected only once

    def learn(self, frames: Iterable[Any], stated: float | None) -> None:
        """The person's shape, from the first frame or, if that shows too little, from a few that follow it."""
        found: list[tuple[Scan, Result]] = []
        for number, frame in enumerate(islice(frames, LOOKAHEAD)):
            if number == 0 or (number + 1) % STRIDE == 0:
                with suppress(FastlmError):  # reported when its turn comes
                    found.append((scan := as_scan(frame), self._detect(scan, stated, None)))
                    self._first = self._first or found[0]
                    if found[-1][1].status == "ok" and found[-1][1].observed.mean() >= WELL_SEEN:
                        break
        if found:
            with single_threaded():
                self._learn(found)

    def follow(self, scan: Scan, stated: float | None, hints: Landmarks | None = None) -> Result:
        """Raises as `detect` does, and then goes on with the next frame."""
        with single_threaded():
            person, last, key, self._state = self._person, self._state, self._key, None
            if person and last and key and hints is None and (stated or person.mm_per_unit) == person.mm_per_unit:
                state = person.fit(scan, last)
                if self._is_good(state) and person.area(np.abs(state.seen - key.seen)) < LOST_SHARE:
                    self._keep(state)
                    return self._result(scan, state, key.result)
            return self._recover(scan, stated, hints)

    def lose(self) -> None:
        """The next frame does not follow on the last."""
        self._state = None

    def blank(self, reason: Reason) -> Result:
        """What stands for a frame that has no result."""
        names, template = self.model.landmark_set(self.landmark_set).names, self.model.output_template
        return Result(
            Landmarks(names, np.full((len(names), 3), np.nan)),
            np.full(template.vertices.shape, np.nan),
            template.triangles.copy(),
            template.id,
            np.zeros(len(template.vertices), bool),
            dict.fromkeys(names, np.nan),
            dict.fromkeys(names, "outside"),
            None,
            np.full((4, 4), np.nan),
            np.nan,
            "unknown",
            (reason,),
        )

    def _is_good(self, state: State | None) -> TypeGuard[State]:
        return state is not None and state.misfit < min(max(BENDING * self._noise, WORST_MISFITS[0]), WORST_MISFITS[1])

    def _keep(self, state: State) -> None:
        self._state, self._noise = state, self._noise + LEARNING * (state.noise - self._noise)

    def _detect(self, scan: Scan, stated: float | None, hints: Landmarks | None) -> Result:
        return Detector(scan, self.own, "auto", self.landmark_set).detect(stated, hints, None)

    def _learn(self, found: list[tuple[Scan, Result]]) -> None:
        merits = [result.observed.mean() / (1 + len(result.reasons) / 4) for _, result in found]
        first, best = next(one for one, merit in zip(found, merits, strict=True) if merit >= NEARLY * max(merits))
        person = Person.of(first, best, self.own)
        for scan, result in found:
            state = None if result is best else person.fit(scan, person.start(result), fresh=True)
            if state and state.misfit < WORST_MISFITS[1] and person.explains(state, result):
                person = person.completed(scan, result, state)
        self._person = person

    def _recover(self, scan: Scan, stated: float | None, hints: Landmarks | None) -> Result:
        first, self._first = self._first, None
        same = first and hints is None and np.array_equal(first[0].vertices, scan.vertices, equal_nan=True)
        found = first[1] if first and same else self._detect(scan, stated, hints)
        if self._person is None and found.status == "ok":
            self._learn([(scan, found)])
        person = self._person
        if person is None:
            return self._given(found)
        state = person.fit(scan, person.start(found), fresh=True)
        rescaled = (stated or person.mm_per_unit) != person.mm_per_unit
        if rescaled or not (self._is_good(state) and person.explains(state, found)):
            return self._given(replace(found, reasons=(*found.reasons, UNLIKE)))
        self._keep(state)
        self._key = _Key(found, state.seen)
        return self._result(scan, state, found)

    def _result(self, scan: Scan, state: State, key: Result) -> Result:
        assert self._person is not None
        person, barycentric = self._person, self.own.landmark_set(self.landmark_set)
        dense = move_points(np.linalg.inv(state.pose), state.points)
        pose = face_pose(dense, self.own.template.vertices)
        pose[:3] *= person.mm_per_unit / scale_of(pose)
        observed = person.observed(state)
        states = zip(barycentric.names, (barycentric.on(observed) > MOSTLY_SEEN).tolist(), strict=True)
        was = key.visibility
        return self._given(
            replace(
                key,
                landmarks=Landmarks(barycentric.names, barycentric.on(dense)),
                dense=dense,
                triangles=key.triangles.copy(),
                observed=observed & key.observed,
                uncertainty=dict(key.uncertainty),
                visibility={
                    name: "outside" if was[name] == "seen" and not seen else was[name] for name, seen in states
                },
                pose=pose,
                mm_per_unit=person.mm_per_unit,
                notes=scan.notes,
            )
        )

    def _given(self, result: Result) -> Result:
        """In the template that the model gives its results in."""
        if (output := self.model.output) is None:
            return result
        linear = np.linalg.inv(face_pose(result.dense, self.own.template.vertices)[:3, :3])
        dense, observed = output.on(result.dense, linear), output.observed(result.observed)
        return replace(result, dense=dense, observed=observed, triangles=output.triangles.copy(), template_id=output.id)


@lru_cache(maxsize=4)
def _without_output(model: Model) -> Model:
    return replace(model, output=None) if model.output else model
