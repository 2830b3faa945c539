"""What a person did to a scan, which no run can make again."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from fastlm.batch.store.records import Source
from fastlm.batch.store.signature import same_surface
from fastlm.core.landmarks import Landmarks
from fastlm_kernels.arrays import Floats

POINT, HIDDEN, UNITS, HINTS, DECISION = "point", "hidden", "units", "hints", "decision"  # the kinds of act
Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Act:
    """One thing that a person did, and the surface that it was done on. `fastlm_schema.results.WORK` has more."""

    kind: str
    name: str
    value: str  # empty if it withdraws an earlier act, so that no later --carry brings that back
    sha256: str = ""
    surface: str = ""

    @property
    def key(self) -> Key:
        """What a later act must share with this one to take its place."""
        return self.kind, self.name

    def holds_on(self, source: Source) -> bool:
        """Whether it was done on this surface, or is meant for whichever is read next."""
        return self.sha256 in ("", source.sha256) or same_surface(self.surface, source.surface)

    def on(self, source: Source) -> "Act":
        return replace(self, sha256=source.sha256, surface=source.surface)


@dataclass(frozen=True, slots=True)
class Work:
    """A scan's acts, oldest first. Two share a key only where the work of two ids has been joined."""

    acts: tuple[Act, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.acts)

    def in_force(self, source: Source) -> dict[Key, Act]:
        """For each key, the latest act on this surface, or else the latest on any."""
        latest = {act.key: act for act in sorted(self.acts, key=lambda act: act.holds_on(source))}
        return {key: act for key, act in latest.items() if act.value}

    def changed(self, acts: Iterable[Act] = (), dropped: Iterable[Key] = ()) -> "Work":
        """The work without these keys, and with these acts in place of those that have their keys."""
        acts = tuple(acts)
        keys = {*dropped, *(act.key for act in acts)}
        return Work((*(act for act in self.acts if act.key not in keys), *acts))

    def withdrawing(self, keys: Iterable[Key], source: Source) -> "Work":
        """The work without these acts. A point needs no record of that, since the scan's earlier fits are one."""
        gone = sorted({*keys} & {act.key for act in self.acts})
        return self.changed([Act(kind, name, "").on(source) for kind, name in gone if kind != POINT], gone)

    def stating(self, kind: str, value: str | None) -> "Work":
        """The work after an option of a run. None leaves it as it is, and an empty value withdraws the act."""
        return self if value is None else self.changed([Act(kind, "", value)] if value else [], [(kind, "")])

    def without(self, kind: str) -> "Work":
        return Work(tuple(act for act in self.acts if act.kind != kind))

    def bound(self, source: Source) -> "Work":
        """The work, in which the acts that have no surface yet, and hold on this one, have this one."""
        unbound = {act for act in self.acts if source.surface and not act.surface and act.holds_on(source)}
        return Work(tuple(act.on(source) if act in unbound else act for act in self.acts))


NO_WORK = Work()


def joined(works: Iterable[Work]) -> Work:
    """All their acts, each once. Where they disagree, the later work holds."""
    latest_first = dict.fromkeys(reversed([act for work in works for act in work.acts]))
    return Work(tuple(reversed(latest_first)))


def inherited(works: Sequence[Work]) -> Work:
    """The work of a scan's former ids, the closest last. A deleted duplicate's exclusion must not pass to its twin."""
    return joined([*(work.without(DECISION) for work in works[:-1]), *works[-1:]])


def placing(points: Mapping[str, Floats], source: Source) -> list[Act]:
    """The acts of placing these landmarks on this surface."""
    return [Act(POINT, name, json.dumps(point.tolist())).on(source) for name, point in points.items()]


def placed(acts: Iterable[Act]) -> Landmarks:
    """The landmarks that these acts place."""
    points = {act.name: json.loads(act.value) for act in acts if act.kind == POINT}
    return Landmarks(points, [*points.values()])


def work_entry(scan_id: str, acts: Iterable[Act], dropped: Iterable[Key]) -> dict[str, Any]:
    """The journal's entry for `Work.changed`."""
    return {"kind": "work", "id": scan_id, "acts": [asdict(act) for act in acts], "dropped": [*dropped]}
