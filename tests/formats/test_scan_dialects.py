"""What is particular to each scan format."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastlm import ArgumentError, Scan, ScanError, read_scan, write_scan
from fastlm.formats import as_scan
from fastlm.formats.scans.numbers import numbers_in
from tests.reference import scan_files as files

SHEET = files.sheet()
POINTS = [[index, index**2, 0] for index in range(8)]
PLY = "ply\nformat {} 1.0\nelement vertex 8\nproperty float x\nproperty float y\nproperty float z\nelement face {}\n"
PLY += "property list uchar int vertex_indices\nproperty uchar flags\nend_header\n"
SHAPE = "Shape { geometry IndexedFaceSet { coord Coordinate { point [1 0 0 0 1 0 0 0 1] } coordIndex [0 1 2] } }"


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_scan(folder / name)


@given(st.lists(st.floats(-1e30, 1e30)), st.sampled_from(["%r", "%f", "%+.12E"]), st.sampled_from([" ", "\r\n", "\t "]))
def test_numbers_agree_with_float(values, form, gap):
    words = [form % value for value in values]
    found = numbers_in(gap.join(words).encode(), 1000, ScanError)
    np.testing.assert_allclose(found, [float(word) for word in words], rtol=1e-14, atol=1e-290)


@given(st.lists(st.sets(st.integers(0, 7), min_size=3, max_size=6).map(sorted), min_size=1, max_size=8))
def test_convex_polygons_of_mixed_sizes_become_fans(tmp_path_factory, polygons):
    folder, points = tmp_path_factory.mktemp("polygons"), files.rows("%d %d %d\n", POINTS)
    lists = [" ".join(map(str, polygon)) for polygon in polygons]
    faces = "".join(f"{len(polygon)} {text} 1\n" for polygon, text in zip(polygons, lists, strict=True))
    packed = b"".join(struct.pack(f">B{len(polygon)}iB", len(polygon), *polygon, 1) for polygon in polygons)
    shape = SHAPE.replace("0 1 2", " -1 ".join(lists)).replace("1 0 0 0 1 0 0 0 1", points)
    contents = {
        "a.off": f"OFF 8 {len(polygons)} 0\n{points}{faces}",
        "text.ply": PLY.format("ascii", len(polygons)) + points + faces,
        "big.ply": PLY.format("binary_big_endian", len(polygons)).encode() + np.array(POINTS, ">f4").tobytes() + packed,
        "a.wrl": f"#VRML V2.0 utf8\n{shape}",
    }
    fans = sorted([polygon[0], *polygon[i : i + 2]] for polygon in polygons for i in range(1, len(polygon) - 1))
    for name, content in contents.items():
        scan = read(folder, name, content)
        assert (scan.vertices.tolist(), sorted(scan.triangles.tolist())) == (POINTS, fans)


@given(
    arrays(float, (5, 3), elements=st.floats(-100, 100), unique=True),
    arrays(np.int32, (4, 3), elements=st.integers(0, 4)) | st.none(),
    arrays(np.uint8, (5, 3)) | st.none(),
    st.sampled_from([0, 5e6]),
    st.sampled_from(["a.ply", "a.obj"]),
)
def test_written_scans_come_back(tmp_path_factory, vertices, triangles, colors, shift, name):
    path = tmp_path_factory.mktemp("written") / name
    write_scan(Scan(vertices + shift, triangles, colors), path)
    scan = read_scan(path)
    np.testing.assert_allclose(scan.vertices, vertices + shift, atol=1e-5, rtol=0)
    np.testing.assert_equal((scan.triangles, scan.colors), (triangles, colors))


def test_text_ply_with_blank_lines_nan_and_faults(tmp_path):
    files.ply(SHEET, tmp_path / "a.ply", order=None)
    lines = (tmp_path / "a.ply").read_text().split("\n")
    scan = read(tmp_path, "a.ply", "\n".join([*lines[:12], "nan 0 0 1 2 3", *lines[13:60], "", *lines[60:]]))
    assert np.isnan(scan.vertices[0, 0])
    assert np.array_equal(scan.triangles, SHEET.triangles)
    for row, text in ((20, "1 2 x 4 5 6"), (20, "1 2"), (60, "4 1 2 3"), (60, "2000000000 1 2 3")):
        with pytest.raises(ScanError, match=f"line {row + 1}: '{text}' is not a"):
            read(tmp_path, "a.ply", "\n".join([*lines[:row], text, *lines[row + 1 :]]))


@pytest.mark.parametrize(
    ("row", "color"),
    [
        ("1,5;2;3", None),
        ("1,5\t2,0\t3,0", None),
        ("1.5, 2, 3, 0, 0.6, -0.8", None),
        ("1.5 2 3 0 0 1 10 20 30", [10, 20, 30]),
        ("1.5 2 3 10 20 30 0 0 1", [10, 20, 30]),
        ("1.5 2 3 0.2 0.2 0.2", [51, 51, 51]),
    ],
)
def test_xyz_columns(tmp_path, row, color):
    scan = read(tmp_path, "a.xyz", f"Scan 12\n2\n{row}\n\n{row}\n")
    assert scan.vertices.tolist() == [[1.5, 2, 3]] * 2
    assert scan.colors is None if color is None else scan.colors.tolist() == [color] * 2


@pytest.mark.parametrize(("text", "cause"), [("1 2 3\n4 5 6\n7 8", "line 3: '7 8'"), ("5\n1 2 3\n", "is cut")])
def test_xyz_cut(tmp_path, text, cause):
    with pytest.raises(ScanError, match=cause):
        read(tmp_path, "a.xyz", text)


def test_rounding_makes_precisions_agree_but_spares_map_coordinates():
    single = Scan(SHEET.vertices.astype(np.float32))
    assert np.array_equal(Scan(SHEET.vertices).rounded().vertices, single.vertices)
    assert np.array_equal(Scan(SHEET.vertices + 5e6).rounded().vertices, SHEET.vertices + 5e6)


def test_odd_stl_files(tmp_path):
    for name in ("binary.stl", "text.stl"):
        files.BARE[name](SHEET, tmp_path / name)
    binary, text = ((tmp_path / name).read_bytes() for name in ("binary.stl", "text.stl"))
    for data in (b"solid a" + binary[7:] + b"\n", text.upper(), b"\xef\xbb\xbf" + text, text.replace(b".", b",")):
        scan = read(tmp_path, "a.stl", data)
        assert len(scan.vertices) == len(SHEET.vertices)
        np.testing.assert_allclose(scan.vertices[scan.triangles], SHEET.vertices[SHEET.triangles], atol=1e-4)
    lines = text.split(b"\n")
    for line, cause in ((b"vertex 1 x 3", "18: .* not a vertex"), (b"vertex 1 3", "18: "), (b"", "22: a facet needs")):
        with pytest.raises(ScanError, match=f"line {cause}"):
            read(tmp_path, "a.stl", b"\n".join([*lines[:17], line, *lines[18:]]))


def test_vrml_scene_graph(tmp_path):
    scene = f"""#VRML V2.0 utf8
        PROTO Knob [ field SFFloat size 1 ] {{ Sphere {{ radius IS size }} }}
        DEF Timer Script {{ url "javascript: }}" field SFInt32 n 0 }}
        Switch {{ whichChoice 1 choice [ Transform {{ scale 9 9 9 children {SHAPE} }} DEF One {SHAPE} ] }}
        Transform {{ scaleOrientation 0 0 1 1.57079632679 scale 2 1 1 children Transform {{
            translation 0 0 5 children USE One }} }}
        ROUTE Timer.out TO One.in
        Shape {{ appearance NULL geometry PointSet {{ coord Coordinate {{ point [ 7 # not ] yet
            8 9 ] }} }} }}"""
    scan = read(tmp_path, "a.wrl", scene)
    np.testing.assert_allclose(scan.vertices, [*np.eye(3), [1, 0, 5], [0, 2, 5], [0, 0, 6], [7, 8, 9]], atol=1e-9)
    assert scan.triangles.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (SHAPE.replace("0 1 2", "0 1 3"), "not among its 3 points"),
        (SHAPE.replace("0 1 2", "0 1 two"), "'two' is not a number"),
        (SHAPE + 'Inline { url "rest.wrl" }', "in another file"),
        ("DEF A Group { children USE A }", "no earlier DEF"),
        ("Group { children " * 500, "passes the limit"),
        (f"DEF A {SHAPE}" + " DEF A Group { children [ USE A USE A ] }" * 40, "passes the limit"),
    ],
    ids=["index", "word", "inline", "loop", "deep", "doubling"],
)
def test_vrml_faults(tmp_path, scene, cause):
    with pytest.raises(ScanError, match=f"a.wrl: line 2: .*{cause}"):
        read(tmp_path, "a.wrl", f"#VRML V2.0 utf8\n{scene}")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "without mesh compression"),
        ({"buffers": [{"uri": "gone.bin", "byteLength": 4}]}, "not beside it"),
        ({"buffers": [{"uri": "mesh data.bin", "byteLength": 10**6}]}, "mesh data.bin is cut"),
        ({"asset": {"version": "1.0"}}, "version 2 is read"),
    ],
)
def test_gltf_faults(tmp_path, change, cause):
    files.gltf(SHEET, tmp_path / "a.gltf")
    with pytest.raises(ScanError, match=cause):
        read(tmp_path, "a.gltf", json.dumps(json.loads((tmp_path / "a.gltf").read_text()) | change))


def test_gltf_texture_coordinates_of_the_wrong_shape_are_noted(tmp_path):
    files.gltf(SHEET, tmp_path / "a.gltf")
    scan = read(tmp_path, "a.gltf", (tmp_path / "a.gltf").read_text().replace('"TEXCOORD_0": 1', '"TEXCOORD_0": 0'))
    assert np.isnan(scan.color_at([0], [[1, 0, 0]])).all()
    assert "in pairs" in scan.texture.notes[0]


def assert_is_the_sheet(scan, shift=0):
    np.testing.assert_allclose(scan.vertices[scan.triangles], SHEET.vertices[SHEET.triangles] + shift, atol=1e-4)
    np.testing.assert_allclose(scan.color_at([7], [[1, 0, 0]])[0], SHEET.colors[SHEET.triangles[7, 0]], atol=1.5)


def test_trimesh_objects():
    assert_is_the_sheet(as_scan(files.as_trimesh(SHEET)))
    scene = files.as_trimesh(SHEET, textured=True).scene()
    assert_is_the_sheet(as_scan(scene.apply_translation([1, 2, 3])), shift=[1, 2, 3])
    assert as_scan(files.trimesh.PointCloud(SHEET.vertices)).triangles is None
    with pytest.raises(ArgumentError, match="not dict"):
        as_scan({})


def test_vtk_objects():
    pytest.importorskip("vtkmodules")
    assert_is_the_sheet(as_scan(files.as_vtk(SHEET)))


def test_pyvista_objects():
    mesh = pytest.importorskip("pyvista").wrap(files.as_vtk(SHEET))
    assert_is_the_sheet(as_scan(mesh))
    for other in (mesh.strip(), mesh.cast_to_unstructured_grid()):
        assert len(as_scan(other).triangles) == len(SHEET.triangles)


def test_open3d_objects(tmp_path):
    open3d = pytest.importorskip("open3d")
    files.ply(SHEET, tmp_path / "a.ply")
    mesh = open3d.io.read_triangle_mesh(tmp_path / "a.ply")
    assert_is_the_sheet(as_scan(mesh))
    assert_is_the_sheet(as_scan(open3d.t.geometry.TriangleMesh.from_legacy(mesh)))
    assert np.array_equal(as_scan(open3d.io.read_point_cloud(tmp_path / "a.ply")).colors, SHEET.colors)
    files.as_trimesh(SHEET, textured=True).export(tmp_path / "a.obj")
    assert_is_the_sheet(as_scan(open3d.io.read_triangle_mesh(tmp_path / "a.obj")))
