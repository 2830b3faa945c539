"""Concave polygons, and text PLY as Windows programs and surveyors write it."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from fastlm import read_scan
from tests.reference.scan_files import rows, sheet

SHEET = sheet()


def ply(vertices, faces, properties="", kind="ascii"):
    header = f"ply\nformat {kind} 1.0\nelement vertex {len(vertices)}\n" + rows("property float %s\n", list("xyz"))
    header += f"{properties}element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    return header.encode() + b"".join(row if isinstance(row, bytes) else row.encode() for row in (*vertices, *faces))


def polygon_files(points):
    count, text = len(points), rows("%r %r %r\n", points)
    corners = rows(" %d", range(count))
    shape = f"coord Coordinate {{ point [{text}] }} coordIndex [{corners}]"
    return {
        "obj": (rows("v %r %r %r\n", points) + "f" + rows(" %d", range(1, count + 1)) + "\n").encode(),
        "ply": ply(text.splitlines(keepends=True), [f"{count}{corners}\n"]),
        "off": f"OFF\n{count} 1 0\n{text}{count}{corners}\n".encode(),
        "wrl": f"#VRML V2.0 utf8\nShape {{ geometry IndexedFaceSet {{ {shape} }} }}".encode(),
    }


@given(st.integers(4, 12), st.integers(0, 10**6))
def test_the_triangles_of_a_star_cover_it_once(count, seed):
    rng = np.random.default_rng(seed)
    angles, radii = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count, rng.uniform(0.1, 1, count)
    x, y, turn = radii * np.cos(angles), radii * np.sin(angles), Rotation.from_rotvec(rng.normal(0, 2, 3))
    for format, data in polygon_files(turn.apply(np.column_stack([x, y, 0 * x]))).items():
        scan = read_scan(data, format)
        a, b, c = turn.inv().apply(scan.vertices)[scan.triangles.T]
        areas = np.cross(b - a, c - a)[:, 2]
        assert areas.min() >= 0 and areas.sum() == pytest.approx(x @ np.roll(y, -1) - y @ np.roll(x, -1))


NORMALS = "property float nx\nproperty float ny\nproperty float nz\n"
LIST = "property list uchar int cameras\n"


@pytest.mark.parametrize(
    ("properties", "change", "shift"),
    [
        (NORMALS, lambda row, line: f"{line} {'-1.#IND00 1.#QNAN -1.#IND' if row == 7 else '0 0 1'}", 0),
        (NORMALS, lambda row, line: f"{line} {'-nan(ind) 0 0' if row == 7 else '0 0 1'}", 0),
        ("", lambda row, line: line.replace(".", ","), 0),
        (LIST, lambda row, line: f"{line} {row % 3}{' 5' * (row % 3)}", 0),
        ("", lambda row, line: line, 5e9),
    ],
)
def test_text_ply(properties, change, shift, tmp_path):
    lines = rows("%.5f %.5f %.5f\n", SHEET.vertices + shift).splitlines()
    faces = rows("3 %d %d %d\n", SHEET.triangles).splitlines(keepends=True)
    (tmp_path / "a.ply").write_bytes(ply([change(*one) + "\n" for one in enumerate(lines)], faces, properties))
    scan = read_scan(tmp_path / "a.ply")
    np.testing.assert_allclose(scan.vertices - shift, SHEET.vertices, atol=1e-4)
    assert np.array_equal(scan.triangles, SHEET.triangles)


def test_binary_ply_with_a_list_on_its_vertices():
    points = [struct.pack(f"<3fB{4 * (row % 3)}x", *point, row % 3) for row, point in enumerate(SHEET.vertices)]
    faces = [struct.pack("<B3i", 3, *corners) for corners in SHEET.triangles]
    scan = read_scan(ply(points, faces, LIST, "binary_little_endian"), "ply")
    np.testing.assert_allclose(scan.vertices[scan.triangles], SHEET.vertices[SHEET.triangles], atol=1e-4)
