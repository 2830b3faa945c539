"""MeshLab's picked points."""

import math
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.text import Specimen
from fastlm.formats.table import guard, unguard

ENTITIES = {character: f"&#{character};" for character in b'&<>" =\t\r\n'}
NOT_WORD = re.compile(r"\W")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse_pp(text: str) -> list[Specimen]:
    if "<!ENTITY" in text:
        raise LandmarkError("it declares XML entities, which picked points never do")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise LandmarkError(f"is not valid XML: {error}") from None
    names, points = [], list[Any]()
    for number, point in enumerate(root.iter("point"), 1):
        names.append(unguard(point.get("name", "")))
        values = [shared.to_number(point.get(axis, "x")) for axis in "xyz"]
        if point.get("active") != "0" and None in values:
            raise LandmarkError(f"point {number} needs a number for each of x, y and z")
        points.append(shared.MISSING if point.get("active") == "0" else values)
    return [("", shared.named(names, points))]


def format_pp(landmarks: Landmarks) -> Iterator[str]:
    """Each point takes two lines. MeshLab reads both as XML, and passes over the attributes that it does not know.

    R's Morpho reads only the first, by the words that hold `name=` and `active=`. It strips small letters from them,
    and drops the row unless the second leaves 1. So `rowname` is in capitals, and `inactive="1"` keeps a row of NA.
    """
    yield "<!DOCTYPE PickedPoints>\n<PickedPoints>\n"
    for name, point in landmarks.items():
        active = not math.isnan(point[0])
        x, y, z = map(shared.positional, point) if active else ["NA"] * 3
        text = NOT_XML.sub("\N{REPLACEMENT CHARACTER}", guard(name)).translate(ENTITIES)
        kept, dropped = ('active="1"', "") if active else ('inactive="1"', ' active="0"')
        yield f' <point x="{x}" y="{y}" z="{z}" {kept} rowname="{NOT_WORD.sub("_", name.upper())}"\n'
        yield f'        name="{text}"{dropped}/>\n'
    yield "</PickedPoints>\n"
