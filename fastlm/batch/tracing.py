"""Which stored scan each of a run's files is, whatever it is called now and however it was saved."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from fastlm.batch.store import Results, Source
from fastlm.batch.store.signature import TOLERANCE, radius_of, same_surface
from fastlm.core.landmarks import Landmarks

# The median distance between the landmarks of a scan and of its cleaned or cropped copy stays below this.
# Another capture of the same person, in the same frame, lies further off by the movement of the head alone.
SAME_CAPTURE_MM = 0.75


@dataclass(frozen=True, slots=True)
class Reading:
    source: Source
    landmarks: Landmarks | None


# Reads the scans with these ids, and finds their landmarks too if asked to. Nothing is stored.
Look = Callable[[list[str], bool], dict[str, Reading]]


@dataclass
class Trace:
    origins: dict[str, list[str]] = field(default_factory=dict)  # a scan's stored ids; the last is the closest
    heirs: dict[str, str] = field(default_factory=dict)  # a stored id whose file is no longer there: who it is now


class Catalogue:
    """The stored ids by their content, and by the surfaces on which their work was done."""

    def __init__(self, results: Results) -> None:
        known = [(scan_id, results.source(scan_id)) for scan_id in (*results, *results.failures)]
        known += [
            (scan_id, Source(sha256=act.sha256, surface=act.surface))
            for scan_id, work in results.work.items()
            for act in work.acts
        ]
        self._by_hash: dict[str, list[str]] = defaultdict(list)
        self._by_surface: dict[str, list[str]] = defaultdict(list)
        for scan_id, source in known:
            self._by_hash[source.sha256].append(scan_id)
            self._by_surface[source.surface].append(scan_id)
        self._surfaces = sorted(filter(None, self._by_surface), key=radius_of)
        self._radii = [radius_of(surface) for surface in self._surfaces]

    def find(self, source: Source) -> list[str]:
        found = [*self._by_hash.get(source.sha256, ())] if source.sha256 else []
        if source.surface:
            radius = radius_of(source.surface)
            first = bisect_left(self._radii, radius * (1 - TOLERANCE))
            for surface in self._surfaces[first : bisect_right(self._radii, radius * (1 + TOLERANCE))]:
                found += self._by_surface[surface] if same_surface(source.surface, surface) else ()
        return [*dict.fromkeys(found)]


def trace(
    stored: Results, seen: Mapping[str, Source], places: Mapping[str, str], absent: Collection[str], look: Look
) -> Trace:
    """`seen` is what each scan of the run holds now, and `places` the stored id of what last lay in its place.

    `absent` are the stored ids that have no place in the run and may have gone to another.
    """
    catalogue, found = Catalogue(stored), Trace()
    matches = {scan_id: catalogue.find(source) for scan_id, source in seen.items()}
    for scan_id, source in seen.items():
        if scan_id in places and (places[scan_id] in matches[scan_id] or not source.sha256):
            found.origins[scan_id] = [places[scan_id]]
        elif scan_id in absent and scan_id in matches[scan_id]:
            found.origins[scan_id] = [scan_id]
    strangers = [scan_id for scan_id in seen if scan_id not in found.origins]
    free = {*absent, *(places[scan_id] for scan_id in strangers if scan_id in places)}
    free -= {old for (old,) in found.origins.values()}

    def inherit(scan_id: str, old: str) -> None:
        found.origins.setdefault(scan_id, []).insert(0, old)
        if old in free:
            free.remove(old)
            found.heirs[old] = scan_id

    # An altered surface shows only by its landmarks, which are worth finding where something is at stake.
    claimed = {old for scan_id in strangers for old in matches[scan_id] if old not in absent}
    fits = {old: stored.fits(old)[-2:] for old in sorted(free) if old in stored.work or old in claimed}
    unknown = [scan_id for scan_id in strangers if not matches[scan_id] and seen[scan_id].surface]
    for scan_id, reading in sorted(look(unknown, True).items()) if fits and unknown else ():
        if landmarks := reading.landmarks:
            alike = [old for old in fits if any(fit.distance(landmarks) < SAME_CAPTURE_MM for fit in fits[old])]
            if places.get(scan_id) in alike:
                inherit(scan_id, places[scan_id])
            else:
                matches[scan_id] = alike

    for scan_id in strangers:
        if matches[scan_id] and scan_id not in found.origins:  # renamed, or else copied
            stem = PurePosixPath(scan_id).stem  # of duplicates that move together, each keeps its own decision
            ranks = {old: (old not in free, PurePosixPath(old).stem != stem) for old in matches[scan_id]}
            inherit(scan_id, min(ranks, key=lambda old: (ranks[old], old not in stored.work)))
    for scan_id in seen:
        for old in matches[scan_id]:
            if old in free:  # only its copy is left
                inherit(scan_id, old)
    for scan_id in strangers:
        if places.get(scan_id) in free:  # replaced, and found nowhere else: its work stays, to be reviewed
            inherit(scan_id, places[scan_id])
    return found
