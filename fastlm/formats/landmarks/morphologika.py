"""Morphologika text files."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from fastlm.core.errors import LandmarkError
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.text import Specimen, fault

# Separators, quotes, the start of a formula, and the words that geomorph looks for anywhere in the file.
UNSAFE = re.compile(
    r"""(?i)[%|,;"'\[\t\x00-\x1f]|^[-+@=\s]|\s$|i(?=ndividuals)|l(?=andmarks|abel)|d(?=imensions)|r(?=awpoints)"""
    r"|n(?=ames)|g(?=roups)|p(?=olygon)|w(?=ireframe)"
)
SECTION = re.compile(r"\[\s*(\w+)\s*\]")


def is_morphologika(text: str) -> bool:
    return re.search(r"(?i)\[\s*(individuals|rawpoints)\s*\]", text[:10_000]) is not None


def parse_morphologika(text: str) -> list[Specimen]:
    sections: dict[str, list[tuple[int, str]]] = {}
    rows: list[tuple[int, str]] = []
    names = None
    for number, line in shared.numbered_lines(text):
        if line.startswith("'"):
            names = names or shared.names_in(line)
        elif match := SECTION.fullmatch(line):
            rows = sections.setdefault(match[1].lower(), [])
        else:
            rows.append((number, line))
    for needed in ("individuals", "landmarks", "dimensions", "rawpoints"):
        if not sections.get(needed):
            raise LandmarkError(f"the section [{needed}] is missing or empty")
    scans, count, dimensions = (
        shared.to_count(sections[name][0][1], sections[name][0][0])
        for name in ("individuals", "landmarks", "dimensions")
    )
    if dimensions != 3:
        raise fault(sections["dimensions"][0][0], f"the landmarks have {dimensions} dimensions, and three are needed")
    points = [shared.to_point(line.split(), number) for number, line in sections["rawpoints"]]
    if len(points) != scans * count:
        cause = f"{scans} individuals of {count} landmarks need {scans * count} points, and there are {len(points)}"
        raise fault(sections["rawpoints"][-1][0], cause)
    ids = [unquote(line) if names else line for _, line in sections.get("names", [])] or [""] * scans
    if len(ids) != scans:
        raise fault(sections["names"][0][0], f"there are {len(ids)} names for {scans} individuals")
    if names and len(names) != count:
        raise LandmarkError(f"the comment names {len(names)} landmarks, and there are {count}")
    return [(scan, shared.named(names, points[row * count : (row + 1) * count])) for row, scan in enumerate(ids)]


def format_morphologika(specimens: Iterable[Specimen]) -> Iterator[str]:
    specimens = list(shared.same_names(specimens))  # the header counts them
    first = specimens[0][1]
    yield f"[individuals]\n{len(specimens)}\n[landmarks]\n{len(first)}\n[dimensions]\n3\n[names]\n"
    yield from (shared.escape(scan, UNSAFE) + "\n" for scan, _ in specimens)
    yield "[rawpoints]\n"
    for number, (_, landmarks) in enumerate(specimens, 1):
        comment = " " + shared.names_comment(first, UNSAFE) if number == 1 else ""
        yield f"'#{number}{comment}\n{shared.point_lines(landmarks.points)}"
