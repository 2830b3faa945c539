"""OBJ, a line and a word at a time."""

import re


def parse_obj(text):
    """Vertices, texture coordinates, and each polygon's corners as pairs of rows of those."""
    vertices, uv, polygons = [], [], []
    for line in re.sub(r"\\(\r\n|\r|\n)", " ", text).splitlines():
        keyword, *words = line.partition("#")[0].split() or [""]
        if keyword == "v":
            vertices.append([float(word) for word in words[:3]])
        elif keyword == "vt":
            uv.append([float(word) for word in words[:2]])
        elif keyword == "f":
            corners = [[*word.split("/"), ""] for word in words]
            polygons.append([(_row(v, vertices), _row(vt, uv) if vt else -1) for v, vt, *_ in corners])
    return vertices, uv, polygons


def _row(word, rows):
    return int(word) - 1 if int(word) > 0 else len(rows) + int(word)
