"""What to measure: the standard set, and a user's own from a TOML file."""

import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import unknown_name
from fastlm.formats.files import PathLike, check_file
from fastlm.formats.names import match_names

STANDARD = Path(__file__).with_name("farkas.toml")
LARGEST_FILE = 2**20  # bytes: some twenty thousand measures
UNITS = {"distance": "mm", "surface": "mm", "angle": "degrees", "index": "percent"}
# The fewest and the most names that each kind takes, and how to say so.
ARITY = {
    "distance": (2, 2, "two landmarks"),
    "surface": (2, 50, "from 2 to 50 landmarks"),
    "angle": (3, 4, "three landmarks, with the apex in the middle, or four, for two lines"),
    "index": (2, 2, "two lengths, by the names of their measures"),
}


@dataclass(frozen=True)
class Measure:
    name: str
    kind: str  # a key of UNITS
    landmarks: tuple[str, ...]  # for an index, those of both its parts
    parts: tuple["Measure", ...] = ()  # an index's numerator and denominator

    @property
    def unit(self) -> str:
        return UNITS[self.kind]

    @property
    def legs(self) -> list[tuple[str, str]]:
        """The pairs of landmarks between which it needs the distance along the surface."""
        own = list(pairwise(self.landmarks)) if self.kind == "surface" else []
        return own + [leg for part in self.parts for leg in part.legs]

    def respelled(self, spelling: Mapping[str, str]) -> "Measure":
        """The same measure, with these other names for its landmarks."""
        landmarks = tuple(spelling.get(name, name) for name in self.landmarks)
        return replace(self, landmarks=landmarks, parts=tuple(part.respelled(spelling) for part in self.parts))


def choose_measures(landmarks: Collection[str], own: PathLike | None = None, standard: bool = True) -> list[Measure]:
    """The standard measures that these landmarks allow, then those of a file, which replace any of the same name.

    A landmark is found in any of its spellings, so a model that says `Pronasale` has the measures of `prn`.
    """
    if not isinstance(own, str | os.PathLike | None):
        raise ArgumentError(f"measures must be the path of a TOML file, not {type(own).__name__}")
    spelling = dict(zip(match_names(landmarks), landmarks, strict=True))
    farkas = {name: one.respelled(spelling) for name, one in _read(STANDARD, {}).items()}
    chosen = {name: one for name, one in farkas.items() if standard and set(one.landmarks) <= set(landmarks)}
    for name, measure in ({} if own is None else _read(Path(own), farkas)).items():
        measure = measure.respelled({written: match_names([written], landmarks)[0] for written in measure.landmarks})
        for landmark in measure.landmarks:
            if landmark not in landmarks:
                raise ArgumentError(f"{own}: {name}: {unknown_name(landmark, landmarks)}")
        chosen[name] = measure
    if not chosen:
        cause = "no standard measure uses only these landmarks" if standard else "the standard measures are left out"
        raise ArgumentError(
            f"there is nothing to measure: {cause}; define your own in a file, and give it as --measures"
        )
    return list(chosen.values())


def _read(path: Path, earlier: Mapping[str, Measure]) -> dict[str, Measure]:
    check_file(path, LARGEST_FILE, ArgumentError)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{path}: cannot be read as TOML in UTF-8: {error}") from None
    if not table:
        raise ArgumentError(f"{path}: it defines no measure")
    entries = {name: _entry(f"{path}: {name}", entry) for name, entry in table.items()}
    measures = {name: Measure(name, kind, names) for name, (kind, names) in entries.items()}
    lengths = {name: measure for name, measure in {**earlier, **measures}.items() if measure.unit == "mm"}
    for name, (kind, names) in entries.items():
        if kind == "index":
            for part in names:
                if part not in lengths:
                    near = ", ".join(get_close_matches(part, lengths))
                    hint = f"; near matches: {near}" if near else ""
                    raise ArgumentError(f"{path}: {name}: no distance or surface measure is named {part!r}{hint}")
            above, below = (lengths[part] for part in names)
            measures[name] = Measure(name, kind, above.landmarks + below.landmarks, (above, below))
    return measures


def _entry(where: str, entry: Any) -> tuple[str, tuple[str, ...]]:
    if not isinstance(entry, dict) or len(entry) != 1 or not set(entry) <= set(UNITS):
        found = f", not {', '.join(entry)}" if isinstance(entry, dict) and entry else ""
        raise ArgumentError(
            f"{where}: a measure has exactly one of the keys {', '.join(UNITS)}{found}; "
            'for example: nose_width = { distance = ["al_r", "al_l"] }'
        )
    ((kind, names),) = entry.items()
    fewest, most, wanted = ARITY[kind]
    if not isinstance(names, list) or not fewest <= len(names) <= most or not all(isinstance(n, str) for n in names):
        raise ArgumentError(f"{where}: {kind} takes a list of {wanted}, each in quotes")
    lines = [names[:2], names[2:]] if kind == "angle" and len(names) == 4 else pairwise(names)
    for start, end in lines:
        if start == end:
            raise ArgumentError(f"{where}: it names {start!r} twice in a row")
    return kind, tuple(names)
