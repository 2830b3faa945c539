"""Wavefront OBJ text to arrays, in one pass."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats, Ints
from fastlm_kernels.jit import inline, kernel

# The text must end in this many line feeds, so that no loop has to test for its end.
PADDING = 8
OK, BAD_VERTEX, BAD_UV, BAD_FACE, SHORT_FACE, BAD_INDEX, BAD_LINE, FULL = range(8)

TAB, FEED, RETURN, SPACE, HASH, PLUS, COMMA, MINUS, DOT, SLASH, ZERO, BACKSLASH = b"\t\n\r #+,-./0\\"
A, E, F, I, M, N, T, U, V, Z = b"aefimntuvz"  # noqa: E741
LOWER = 32  # the bit that makes a letter lower case
MAX_DIGITS = 18  # what an int64 always holds
POWERS = 10.0 ** np.arange(MAX_DIGITS + 1)


@inline
def _at(text: Bytes, i: int) -> int:
    # An unsigned index spares the test for a negative one.
    return np.int64(text[np.uint64(i)])  # type: ignore[return-value]


@inline
def _is_digit(byte: int) -> bool:
    return bool(np.uint64(byte - ZERO) < np.uint64(10))


@inline
def _ends_line(byte: int) -> bool:
    return byte == FEED or byte == RETURN or byte == HASH  # noqa: SIM109


@inline
def _skip_blanks(text: Bytes, i: int) -> int:
    """Step over spaces, tabs, and a line break that a backslash cancels."""
    while True:
        byte = _at(text, i)
        if byte == SPACE or byte == TAB:  # noqa: SIM109
            i += 1
        elif byte == BACKSLASH and _at(text, i + 1) == RETURN and _at(text, i + 2) == FEED:
            i += 3
        elif byte == BACKSLASH and (_at(text, i + 1) == FEED or _at(text, i + 1) == RETURN):
            i += 2
        else:
            return i


@inline
def _next_line(text: Bytes, i: int, may_continue: bool) -> int:
    while True:
        start = i
        while _at(text, i) > RETURN or not _ends_line(_at(text, i)):
            i += 1
        continued = may_continue and i > start and _at(text, i - 1) == BACKSLASH
        i += 1 + ((_at(text, i) == RETURN) & (_at(text, i + 1) == FEED))
        if not continued:
            return i


@inline
def _digits(text: Bytes, i: int, value: int) -> tuple[int, int]:
    """Append the digits at i to value, which wraps around beyond MAX_DIGITS."""
    while _is_digit(_at(text, i)):
        value = value * 10 + _at(text, i) - ZERO
        i += 1
    return value, i


@kernel
def _rare_number(text: Bytes, i: int) -> tuple[float, int]:
    """An unsigned number with many digits or an exponent, or one of C's spellings of NaN and infinity."""
    value, exponent, count, after_point = 0.0, 0, 0, False
    while True:
        byte = _at(text, i)
        if _is_digit(byte):
            count += 1
            if value < 1e18:
                value = value * 10 + (byte - ZERO)
                exponent -= after_point
            else:
                exponent += not after_point
        elif (byte == DOT or byte == COMMA) and not after_point:  # noqa: SIM109
            after_point = True
        else:
            break
        i += 1
    first, second, third = byte | LOWER, _at(text, i + 1) | LOWER, _at(text, i + 2) | LOWER
    named = (first == N and second == A and third == N) or (first == I and second == N and third == F)
    windows = byte == HASH and after_point and value == 1 and A <= second <= Z  # 1.#QNAN, 1.#IND, 1.#INF
    if windows or (named and count == 0):
        while _at(text, i) > SPACE:
            i += 1
        return np.nan, i
    if count == 0:
        return 0.0, -1
    if first == E:
        sign = _at(text, i + 1)
        start = i + 1 + (sign == MINUS or sign == PLUS)  # noqa: SIM109
        power, i = _digits(text, start, 0)
        if not 0 < i - start < 5:
            return 0.0, -1
        exponent += -power if sign == MINUS else power
    if value != 0:
        value *= 10.0 ** float(exponent)
    return value, (i if _at(text, i) <= SPACE or _at(text, i) == HASH or _at(text, i) == BACKSLASH else -1)


@inline
def _number(text: Bytes, i: int) -> tuple[float, int]:
    """(The number at i, where it ends), or an end of -1."""
    sign = _at(text, i)
    start = i + ((sign == MINUS) | (sign == PLUS))
    whole, i = _digits(text, start, 0)
    count, places = i - start, 0
    if _at(text, i) == DOT:
        whole, end = _digits(text, i + 1, whole)
        places, i = end - i - 1, end
    if _at(text, i) <= SPACE and 0 < count + places <= MAX_DIGITS:
        value = whole / POWERS[np.uint64(places)]
    else:
        value, i = _rare_number(text, start)
    return (-value if sign == MINUS else value), i


@inline
def _index(text: Bytes, i: int, count: int) -> tuple[int, int]:
    """(The row that the index at i names, where it ends). The row is negative if there can be none."""
    relative = _at(text, i) == MINUS
    value, end = _digits(text, i + relative, 0)
    if value == 0 or end - i > 10:
        return -1, end
    return (count - value if relative else value - 1), end


@kernel
def parse_obj(
    text: Bytes, vertices: Floats, colors: Floats, triangles: Ints, uv: Floats, uv_triangles: Ints, marks: Ints
) -> tuple[int, int, int, int, int, int, int]:
    """Fill the arrays from their first rows. Polygons become fans.

    vertices (N, 3), colors (N, 3), triangles (T, 3). Texture coordinates are only counted if uv has no rows; else
    uv (U, 2) and uv_triangles (T, 3) are filled, with -1 where a face has none. marks (K, 2) gets the offset of each
    line that starts with m or u (mtllib, usemtl), and the number of triangles before it.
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
        byte, second = _at(text, i), _at(text, i + 1)
        letter = byte | LOWER
        if letter == V and second <= SPACE:
            if vertex_count == len(vertices):
                status = FULL
                break
            column = 0
            i = _skip_blanks(text, i + 1)
            while not _ends_line(_at(text, i)):
                value, end = _number(text, i)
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
            while not _ends_line(_at(text, i)):
                row, end = _index(text, i, vertex_count)
                uv_row, slashes = -1, 0
                if _at(text, end) == SLASH:
                    slashes = 1
                    uv_row, end = _index(text, end + 1, uv_count)
                    if _at(text, end) == SLASH:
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
                    if with_uv:
                        uv_triangles[triangle_count, 0] = first_uv
                        uv_triangles[triangle_count, 1] = last_uv
                        uv_triangles[triangle_count, 2] = uv_row
                    triangle_count += 1
                last, last_uv = row, uv_row
                corners += 1
                i = _skip_blanks(text, end)
                if i == end and not _ends_line(_at(text, i)):
                    status = BAD_FACE
                    break
            if status == OK and corners < 3:
                status = SHORT_FACE
        elif letter == V and second | LOWER == T and _at(text, i + 2) <= SPACE:
            if with_uv:
                if uv_count == len(uv):
                    status = FULL
                    break
                i += 2
                for column in range(2):
                    i = _skip_blanks(text, i)
                    value, end = (0.0, i) if column == 1 and _ends_line(_at(text, i)) else _number(text, i)
                    if end < 0:
                        status = BAD_UV
                        break
                    uv[uv_count, column], i = value, end
            uv_count += 1
        elif letter == M or letter == U:  # noqa: SIM109
            if mark_count == len(marks):
                status = FULL
                break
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
