"""OBJ, a line and a word at a time."""

import re


def parse_obj(text):
    """Vertices, triangles, texture coordinates, and the triangles' rows of those."""
    vertices, triangles, uv, uv_triangles = [], [], [], []
    for line in re.sub(r"\\(\r\n|\r|\n)", " ", text).splitlines():
        keyword, *words = line.partition("#")[0].split() or [""]
        if keyword == "v":
            vertices.append([float(word) for word in words[:3]])
        elif keyword == "vt":
            uv.append([float(word) for word in words[:2]])
        elif keyword == "f":
            corners = [[*word.split("/"), ""] for word in words]
            for second in range(1, len(corners) - 1):
                three = corners[0], corners[second], corners[second + 1]
                triangles.append([_row(corner[0], vertices) for corner in three])
                uv_triangles.append([_row(corner[1], uv) if corner[1] else -1 for corner in three])
    return vertices, triangles, uv, uv_triangles


def _row(word, rows):
    return int(word) - 1 if int(word) > 0 else len(rows) + int(word)
