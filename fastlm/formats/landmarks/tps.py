"""Rohlf's TPS files."""

import math
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import numpy as np

from fastlm.formats.files import quote
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.missing import blanked
from fastlm.formats.landmarks.text import Specimen, fault

# Separators, quotes, the start of a formula, and the words that geomorph looks for anywhere in a line.
UNSAFE = re.compile(
    r"""(?i)[%|=,;"'#\s\x00-\x1f]|^[-+@]|s(?=cale)|c(?=hain|urves|omment)|r(?=adii)|v(?=ariables)|p(?=oints)|i(?=mage)"""
)


def parse_tps(text: str) -> list[Specimen]:
    records: list[list[tuple[int, str]]] = []
    for number, line in shared.numbered_lines(text):
        keyword = line.partition("=")[0].strip().upper()
        if keyword == "LM":
            raise fault(number, "LM= starts landmarks in two dimensions, and three (LM3=) are needed")
        if keyword == "LM3":
            records.append([])
        if not records:
            raise fault(number, f"a TPS file starts with LM3=, not {quote(line)}")
        records[-1].append((number, line))
    return [_specimen(record) for record in records]


def _specimen(record: list[tuple[int, str]]) -> Specimen:
    start, first = record[0]
    count = shared.to_count(first.partition("=")[2], start)
    # Rows after the next keyword belong to curves and outlines.
    end = next((index for index in range(1, len(record)) if "=" in record[index][1]), len(record))
    points = blanked([shared.to_point(line.split(), number) for number, line in record[1:end]])
    if len(points) != count:
        raise fault(start, f"LM3={count} is followed by {len(points)} points")
    fields, names = {}, None
    for number, line in record[end:]:
        keyword, _, value = (part.strip() for part in line.partition("="))
        fields[keyword.upper()] = value
        if keyword.upper() == "COMMENT":
            names = shared.names_in(value) or names
        elif keyword.upper() == "SCALE" and value:
            scale = shared.to_number(value)
            if scale is None or not 0 < scale < math.inf:
                raise fault(number, f"the scale must be a positive number, not {quote(value)}")
            with np.errstate(over="ignore"):
                points = points * scale
    if names and len(names) != count:
        raise fault(start, f"the comment names {len(names)} landmarks, and there are {count}")
    scan = fields.get("ID") or fields.get("IMAGE", "")
    return unquote(scan) if names else scan, shared.named(names, points)


def format_tps(specimens: Iterable[Specimen]) -> Iterator[str]:
    comment = None
    for scan, landmarks in shared.same_names(specimens):
        comment = comment or shared.names_comment(landmarks, UNSAFE)
        yield f"LM3={len(landmarks)}\n{shared.point_lines(landmarks.points)}"
        yield f"ID={shared.escape(scan, UNSAFE)}\nCOMMENT={comment}\n"
