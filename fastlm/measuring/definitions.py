"""What to measure: the standard set, and a user's own from a TOML file."""

import os
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import unknown_name
from fastlm.formats.files import PathLike, check_file
from fastlm.formats.names import match_names
from fastlm.measuring.planes import FRANKFORT, MIDSAGITTAL, PLANES
from fastlm.measuring.regions import expand_region

STANDARD = Path(__file__).with_name("farkas.toml")
LARGEST_FILE = 2**20  # bytes: some twenty thousand measures


class Kind(NamedTuple):
    unit: str
    fewest: int  # names that it takes
    most: int
    takes: str  # how to say so
    plane: str = "never"  # or "optional" or "needed"


KINDS = {
    "distance": Kind("mm", 2, 2, "two landmarks", "optional"),
    "surface": Kind("mm", 2, 50, "from 2 to 50 landmarks"),
    "angle": Kind("degrees", 3, 4, "three landmarks, with the apex in the middle, or four, for two lines", "optional"),
    "index": Kind("percent", 2, 2, "two lengths, by the names of their measures"),
    "signed": Kind("mm", 2, 2, "two landmarks", "needed"),
    "to_plane": Kind("mm", 1, 1, "one landmark", "needed"),
    "to_line": Kind("mm", 3, 3, "three landmarks: the point, then two on the line", "optional"),
    "tilt": Kind("degrees", 2, 2, "two landmarks"),
    "area": Kind("mm2", 1, 50, "one or more regions"),
    "asymmetry": Kind("mm", 1, 50, "one or more regions"),
}
REGIONAL = ("area", "asymmetry")
POWERS = {"mm": 1, "mm2": 2}  # of the scale, in each unit that depends on it
SYMBOLS = {"mm": "mm", "mm2": "mm\N{SUPERSCRIPT TWO}", "degrees": "\N{DEGREE SIGN}", "percent": "%"}


@dataclass(frozen=True)
class Measure:
    name: str
    kind: str  # a key of KINDS
    landmarks: tuple[str, ...]  # for an index, those of both its parts
    parts: tuple["Measure", ...] = ()  # an index's numerator and denominator
    plane: str | tuple[str, ...] = ()  # a key of PLANES, three landmarks, or none
    regions: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        return KINDS[self.kind].unit

    @property
    def legs(self) -> list[tuple[str, str]]:
        """The pairs of landmarks between which it needs the distance along the surface."""
        own = list(pairwise(self.landmarks)) if self.kind == "surface" else []
        return own + [leg for part in self.parts for leg in part.legs]

    @property
    def to_see(self) -> tuple[str, ...]:
        """The landmarks that the scan must show: its own, and its plane's."""
        plane = "midsagittal" if self.kind == "tilt" else self.plane
        others = [name for part in self.parts for name in part.to_see]
        return tuple(dict.fromkeys((*self.landmarks, *(PLANES[plane] if isinstance(plane, str) else plane), *others)))

    @property
    def used(self) -> tuple[str, ...]:
        """All that its value depends on. The tragia tell a tilt only how far the head nods, so inferred ones serve."""
        return tuple(dict.fromkeys((*self.to_see, *(FRANKFORT + MIDSAGITTAL if self.kind == "tilt" else ()))))

    @property
    def definition(self) -> str:
        """The same text for two measures that are the same, whatever their names and their landmarks' spelling."""
        names = [part.definition for part in self.parts] or [*match_names(self.landmarks), *self.regions]
        plane = self.plane if isinstance(self.plane, str) else " ".join(match_names(self.plane))
        ordered = sorted(names) if self.kind in ("distance", *REGIONAL) else names
        return f"{self.kind}({', '.join(ordered)}{f'; {plane}' if plane else ''})"

    def respelled(self, spell: Callable[[str], str]) -> "Measure":
        """The same measure, with other names for its landmarks."""
        plane = self.plane if isinstance(self.plane, str) else tuple(map(spell, self.plane))
        parts = tuple(part.respelled(spell) for part in self.parts)
        return replace(self, landmarks=tuple(map(spell, self.landmarks)), parts=parts, plane=plane)


def possible_measures(
    landmarks: Collection[str], own: PathLike | None = None, standard: bool = True, regions: Collection[str] = ()
) -> list[Measure]:
    """The standard measures that these landmarks and regions allow, then a file's, which replace any of the same name.

    A landmark is found in any of its spellings, so a model that says `Pronasale` has the measures of `prn`.
    """
    if not isinstance(own, str | os.PathLike | None):
        raise ArgumentError(f"measures must be the path of a TOML file, not {type(own).__name__}")
    spelling = dict(zip(match_names(landmarks), landmarks, strict=True))
    known = {*landmarks, *spelling}  # a named plane keeps the standard spellings
    farkas = {name: one.respelled(lambda n: spelling.get(n, n)) for name, one in _read(STANDARD, {}).items()}
    chosen = {
        name: one
        for name, one in farkas.items()
        if standard and known.issuperset(one.used) and set(one.regions) <= set(regions)
    }
    for name, measure in ({} if own is None else _read(Path(own), farkas)).items():
        measure = measure.respelled(lambda written: match_names([written], landmarks)[0])
        for landmark in measure.used:
            if landmark not in known:
                raise ArgumentError(f"{own}: {name}: {unknown_name(landmark, landmarks)}")
        if lacking := [region for region in measure.regions if region not in regions]:
            raise ArgumentError(f"{own}: {name}: the template of these results has no region {lacking[0]}")
        chosen[name] = measure
    return list(chosen.values())


def _read(path: Path, earlier: Mapping[str, Measure]) -> dict[str, Measure]:
    check_file(path, LARGEST_FILE, ArgumentError)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{path}: cannot be read as TOML in UTF-8: {error}") from None
    if not table:
        raise ArgumentError(f"{path}: it defines no measure")
    measures = {name: _entry(f"{path}: {name}", name, entry) for name, entry in table.items()}
    lengths = {name: one for name, one in {**earlier, **measures}.items() if one.unit == "mm" and not one.regions}
    for name, measure in measures.items():
        if measure.kind == "index":
            for part in measure.landmarks:
                if part not in lengths:
                    near = ", ".join(get_close_matches(part, lengths))
                    hint = f"; near matches: {near}" if near else ""
                    raise ArgumentError(f"{path}: {name}: no distance or surface measure is named {part!r}{hint}")
            above, below = (lengths[part] for part in measure.landmarks)
            measures[name] = Measure(name, "index", above.landmarks + below.landmarks, (above, below))
    return measures


def _entry(where: str, name: str, entry: Any) -> Measure:
    keys = [key for key in entry if key != "plane"] if isinstance(entry, dict) else []
    if len(keys) != 1 or keys[0] not in KINDS:
        found = f", not {', '.join(keys)}" if keys else ""
        raise ArgumentError(
            f"{where}: a measure has exactly one of the keys {', '.join(KINDS)}{found}; "
            'for example: nose_width = { distance = ["al_r", "al_l"] }'
        )
    kind, names, plane = keys[0], entry[keys[0]], entry.get("plane")
    if not _is_list(names, KINDS[kind].fewest, KINDS[kind].most):
        raise ArgumentError(f"{where}: {kind} takes a list of {KINDS[kind].takes}, each in quotes")
    if plane is not None and KINDS[kind].plane == "never":
        raise ArgumentError(f"{where}: {kind} takes no plane")
    named, spanned = isinstance(plane, str) and plane in PLANES, _is_list(plane, 3, 3) and len(set(plane)) == 3
    if (plane is not None or KINDS[kind].plane == "needed") and not (named or spanned):
        raise ArgumentError(f"{where}: give plane as one of {', '.join(PLANES)}, or as a list of three landmarks")
    if kind in REGIONAL:
        try:
            return Measure(name, kind, (), regions=tuple(dict.fromkeys(sum(map(expand_region, names), ()))))
        except ArgumentError as error:
            raise ArgumentError(f"{where}: {error}") from None
    lines = [names[:2], names[2:]] if kind == "angle" and len(names) == 4 else pairwise(names)
    for start, end in lines:
        if start == end:
            raise ArgumentError(f"{where}: it names {start!r} twice in a row")
    return Measure(name, kind, tuple(names), plane=plane if named else tuple(plane or ()))


def _is_list(names: Any, fewest: int, most: int) -> bool:
    return isinstance(names, list) and fewest <= len(names) <= most and all(isinstance(name, str) for name in names)
