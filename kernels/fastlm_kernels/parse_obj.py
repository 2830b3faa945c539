"""Wavefront OBJ text to arrays, in one pass."""

from fastlm_kernels.arrays import Bools, Bytes, Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.parse_numbers import LOWER, PADDING, at, read_digits, read_number

OK, BAD_VERTEX, BAD_UV, BAD_FACE, SHORT_FACE, BAD_INDEX, BAD_LINE, FULL = range(8)
TAB, FEED, RETURN, SPACE, HASH, MINUS, SLASH, BACKSLASH = b"\t\n\r #-/\\"
A, F, M, T, U, V, Z = b"afmtuvz"


@inline
def _ends_line(byte: int) -> bool:
    return (byte == FEED) | (byte == RETURN) | (byte == HASH)


@inline
def _skip_blanks(text: Bytes, i: int) -> int:
    """Step over spaces, tabs, and a line break that a backslash cancels."""
    while True:
        byte = at(text, i)
        if byte == SPACE or byte == TAB:  # noqa: SIM109
            i += 1
        elif byte == BACKSLASH and at(text, i + 1) == RETURN and at(text, i + 2) == FEED:
            i += 3
        elif byte == BACKSLASH and (at(text, i + 1) == FEED or at(text, i + 1) == RETURN):
            i += 2
        else:
            return i


@inline
def _next_line(text: Bytes, i: int, may_continue: bool) -> int:
    while True:
        start = i
        while at(text, i) > RETURN or not _ends_line(at(text, i)):
            i += 1
        continued = may_continue and i > start and at(text, i - 1) == BACKSLASH
        i += 1 + ((at(text, i) == RETURN) & (at(text, i + 1) == FEED))
        if not continued:
            return i


@inline
def _index(text: Bytes, i: int, count: int) -> tuple[int, int]:
    """(The row that the index at i names, where it ends). The row is negative if there can be none."""
    relative = at(text, i) == MINUS
    value, end = read_digits(text, i + relative, 0)
    if value == 0 or end - i > 10:
        return -1, end
    return (count - value if relative else value - 1), end


@kernel
def parse_obj(
    text: Bytes,
    vertices: Floats,
    colors: Floats,
    triangles: Ints,
    fanned: Bools,
    uv: Floats,
    uv_triangles: Ints,
    marks: Ints,
) -> tuple[int, int, int, int, int, int, int]:
    """Fill the arrays from their first rows. Polygons become fans, whose later triangles are set in fanned (T,).

    vertices (N, 3), colors (N, 3), triangles (T, 3). Texture coordinates are only counted if uv has no rows; else
    uv (U, 2) and uv_triangles (T, 3) are filled, with -1 where a face has none. marks (K, 2) gets the offset of each
    line that starts with m or u (mtllib, usemtl), and the number of triangles before it, as long as it has room.
    Returns a status, the offset of the line at fault, and the numbers of vertices, colours, triangles, uv and marks.
    """
    with_uv = len(uv) > 0
    size = len(text) - PADDING
    i = line = vertex_count = color_count = triangle_count = uv_count = mark_count = 0
    highest, highest_line, status = -1, 0, OK
    while status == OK:
        line = i = _skip_blanks(text, i)
        if i >= size:
            break
        byte, second = at(text, i), at(text, i + 1)
        letter = byte | LOWER
        if letter == V and second <= SPACE:
            if vertex_count == len(vertices):
                status = FULL
                break
            column = 0
            i = _skip_blanks(text, i + 1)
            while not _ends_line(at(text, i)):
                value, end = read_number(text, i)
                if end < 0 or column == 7:
                    column = 0
                    break
                if column < 3:
                    vertices[vertex_count, column] = value
                elif column < 6:
                    colors[vertex_count, column - 3] = value
                column += 1
                i = _skip_blanks(text, end)
            if column < 3:
                status = BAD_VERTEX
            vertex_count += 1
            color_count += column >= 6
        elif letter == F and second <= SPACE:
            corners = first = last = first_uv = last_uv = layout = 0
            i = _skip_blanks(text, i + 1)
            while not _ends_line(at(text, i)):
                row, end = _index(text, i, vertex_count)
                uv_row, slashes = -1, 0
                if at(text, end) == SLASH:
                    slashes = 1
                    uv_row, end = _index(text, end + 1, uv_count)
                    if at(text, end) == SLASH:
                        slashes = 2
                        end = _index(text, end + 1, 0)[1]
                if end == i or (corners > 0 and slashes != layout):
                    status = BAD_FACE
                    break
                if row < 0:
                    status = BAD_INDEX
                    break
                if row > highest:
                    highest, highest_line = row, line
                if corners == 0:
                    first, first_uv, layout = row, uv_row, slashes
                elif corners >= 2:
                    if triangle_count == len(triangles):
                        status = FULL
                        break
                    triangles[triangle_count, 0] = first
                    triangles[triangle_count, 1] = last
                    triangles[triangle_count, 2] = row
                    if corners > 2:
                        fanned[triangle_count] = True
                    if with_uv:
                        uv_triangles[triangle_count, 0] = first_uv
                        uv_triangles[triangle_count, 1] = last_uv
                        uv_triangles[triangle_count, 2] = uv_row
                    triangle_count += 1
                last, last_uv = row, uv_row
                corners += 1
                i = _skip_blanks(text, end)
                if i == end and not _ends_line(at(text, i)):
                    status = BAD_FACE
                    break
            if status == OK and corners < 3:
                status = SHORT_FACE
        elif letter == V and second | LOWER == T and at(text, i + 2) <= SPACE:
            if with_uv:
                if uv_count == len(uv):
                    status = FULL
                    break
                i += 2
                for column in range(2):
                    i = _skip_blanks(text, i)
                    value, end = (0.0, i) if column == 1 and _ends_line(at(text, i)) else read_number(text, i)
                    if end < 0:
                        status = BAD_UV
                        break
                    uv[uv_count, column], i = value, end
            uv_count += 1
        elif letter == M or letter == U:  # noqa: SIM109
            if mark_count < len(marks):
                marks[mark_count, 0], marks[mark_count, 1] = i, triangle_count
            mark_count += 1
        elif letter == V or letter == F:  # noqa: SIM109
            if not A <= second | LOWER <= Z:
                status = BAD_LINE
        elif not (A <= letter <= Z or _ends_line(byte)):
            status = BAD_LINE
        # A comment or a Windows path may end in a backslash that continues nothing.
        i = _next_line(text, i, letter == V)
    if status == OK and highest >= vertex_count:
        status, line = BAD_INDEX, highest_line
    return status, line, vertex_count, color_count, triangle_count, uv_count, mark_count
