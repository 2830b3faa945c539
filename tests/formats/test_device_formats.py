"""What phones and depth cameras write: USD, Draco, rigged glTF, PCD and clouds as text."""

import contextlib
import json
import struct

import lzf
import numpy as np
import pytest

from fastlm import ArgumentError, ScanError, read_scan
from fastlm.core.writing.outputs import Outputs
from fastlm.formats.labels import read_labels
from fastlm.formats.listing import list_scans
from tests.reference import device_files as files
from tests.reference.scan_files import rows, sheet, write

SHEET = sheet()


def save(name, folder, sample=SHEET):
    writer, library = files.WRITERS[name]
    pytest.importorskip(library)
    writer(sample, folder / name)
    return folder / name


def assert_is_the_sheet(scan, tolerance=1e-3):
    """Whatever the order of its triangles and of their first corners."""
    found, expected = (one.vertices[one.triangles] for one in (scan, SHEET))
    nearest = np.linalg.norm(found.mean(axis=1)[:, None] - expected.mean(axis=1), axis=2).argmin(axis=1)
    assert sorted(nearest) == list(range(len(expected)))
    gaps = [np.abs(np.roll(found, turn, axis=1) - expected[nearest]).max(axis=(1, 2)) for turn in range(3)]
    assert np.min(gaps, axis=0).max() < tolerance
    colors = scan.color_at(np.arange(len(found)), np.tile([1.0, 0, 0], (len(found), 1)))
    np.testing.assert_allclose(colors[:, :2], (found[:, 0, :2] + (50, 30)) * 2.55, atol=1.5)
    assert scan.notes == ()


@pytest.mark.parametrize("name", files.MESHES | files.LOSSY)
def test_meshes(name, tmp_path):
    path, tolerance = save(name, tmp_path), 0.01 if name in files.LOSSY else 1e-3
    assert_is_the_sheet(read_scan(path), tolerance)
    if name == "texture.usdc":  # whose image is a file beside it
        assert "it is missing" in read_scan(path.read_bytes(), "usdc").notes[0]
    else:
        assert_is_the_sheet(read_scan(path.read_bytes(), path.suffix), tolerance)


@pytest.mark.parametrize("name", files.CLOUDS)
def test_clouds(name, tmp_path):
    scan = read_scan(save(name, tmp_path))
    np.testing.assert_allclose(scan.vertices, SHEET.vertices, atol=1e-4)
    assert scan.triangles is None and np.array_equal(scan.colors, SHEET.colors)


@pytest.mark.parametrize("name", sorted(files.WRITERS.keys() - {"cloud.asc", "cloud.txt"}))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_cut_files_are_refused_and_damaged_ones_raise_nothing_else(name, tmp_path):
    path, rng = save(name, tmp_path), np.random.default_rng(0)
    data = path.read_bytes()
    for share in (0.004, 0.05, 0.3, 0.6, 0.8, 0.93):
        path.write_bytes(data[: max(int(share * len(data)), 1)])
        with pytest.raises(ScanError, match=name):
            read_scan(path)
    for start in rng.integers(len(data), size=8):
        path.write_bytes(data[:start] + b"\x7f" + data[start + 1 :])
        with contextlib.suppress(ScanError):
            read_scan(path)
    path.write_bytes(data)
    assert len(read_scan(path).vertices) >= len(SHEET.vertices)


@pytest.mark.parametrize(("format", "extra"), [("usdz", "usd"), ("drc", "draco")])
def test_a_missing_extra_is_named(format, extra, monkeypatch):
    monkeypatch.setattr("fastlm.formats.files.find_spec", lambda name: None)
    with pytest.raises(ScanError, match=rf"fastlm\[{extra}\]"):
        read_scan(b"x", format)


def test_a_damaged_number_in_a_usdz_is_noticed(tmp_path):
    data = bytearray(save("phone.usdz", tmp_path).read_bytes())
    data[data.index(b"PXR-USDC") + 200] ^= 1
    with pytest.raises(ScanError, match="does not match its checksum"):
        read_scan(data, "usdz")


def test_usd_that_would_be_misread_is_refused(tmp_path):
    save("phone.usdz", tmp_path)
    with pytest.raises(ScanError, match="is in another file"):
        read_scan(tmp_path / "phone-root.usda")
    text = save("colors.usda", tmp_path).read_text()
    for change, cause in {
        ("uniform token orientation", "int[] primvars:skel:jointIndices = [0]\nuniform token orientation"): "skeleton",
        ("faceVertexCounts = [3", "faceVertexCounts = [4"): "do not fit",
    }.items():
        with pytest.raises(ScanError, match=cause):
            read_scan(text.replace(*change).encode(), "usda")


def test_gltf_strips_and_a_nodes_own_weights():
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
    primitive = {"attributes": {"POSITION": 0}, "mode": 5, "targets": [{"POSITION": 0}]}
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": files.data_uri(corners.tobytes()), "byteLength": 48}],
        "bufferViews": [{"buffer": 0, "byteLength": 48}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}],
        "meshes": [{"primitives": [primitive], "weights": [1]}],
        "nodes": [{"mesh": 0, "weights": [2]}],
    }
    scan = read_scan(json.dumps(document).encode(), "gltf")
    a, b, c = scan.vertices[scan.triangles.T]
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 9]] * 2


def test_pcd_with_padding_and_lists():
    points = np.tile(SHEET.vertices.astype("<f4"), (4, 1))
    header = b"FIELDS h x y _ z\nSIZE 2 4 4 1 4\nTYPE U F F U F\nCOUNT 3 1 1 4 1\nWIDTH %d\nDATA binary" % len(points)
    fields = [np.zeros((len(points), 3), "<u2"), *np.hsplit(points, 3)]
    table = np.hstack([np.ascontiguousarray(one).view("u1") for one in (*fields[:3], fields[1], fields[3])])
    planes = b"".join(one.tobytes() for one in fields)
    packed = struct.pack("<II", len(lzf.compress(planes)), len(planes)) + lzf.compress(planes)
    for data in (header + b"\n" + table.tobytes(), header + b"_compressed\n" + packed):
        np.testing.assert_array_equal(read_scan(data, "pcd").vertices, points)
    with pytest.raises(ScanError, match="the limit is"):
        read_scan(header.replace(b"WIDTH", b"HEIGHT 9999999\nWIDTH") + b"\n", "pcd")


@pytest.mark.parametrize(
    "text",
    [
        "2\n1 2 3\n4 5 6\n2\n7 8 9\n1 1 1\n",
        "1 1 2 3\n2 4 5 6\n3 7 8 9\n4 1 1 1\n",
        'A title\n"Z (mm)";"id";"X (mm)";"Y (mm)"\n3;9;1;2\n6;8;4;5,0\n;;;\n9;7;7;8\n1;6;1;1\n',
        "z y //x remark\n3 2 1 good\n6 5 4 good\n9 8 7 poor\n1 1 1 good\n",
        "#####\n#Done! In mm\n1 2 3\n#4 5 7\n4 5 6 # sure?\n7 8 9\n1 1 1\n",
        "1 2 3 -1.#IND00\n4 5 6 -nan(ind)\n7 8 9 0\n1 1 1 0\n",
    ],
)
def test_layouts_of_a_cloud(text):
    assert read_scan(text.encode(), "txt").vertices.tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9], [1, 1, 1]]


@pytest.mark.parametrize("row", ["\N{MINUS SIGN}1 2 3", "1 n/a 3", "(1) (2) 3"])
def test_a_damaged_first_row_is_no_title(row):
    with pytest.raises(ScanError, match="line 2"):
        read_scan(f"z y x\n{row}\n4 5 6\n".encode(), "txt")


@pytest.mark.parametrize("row", ["#DIV/0!,2,3", "#N/A;#N/A;#N/A", "#BEZUG!\t2\t3", "#### 2 3"])
@pytest.mark.parametrize("line", [1, 2])
def test_a_spreadsheets_error_is_no_comment(row, line):
    with pytest.raises(ScanError, match=f"line {line}: .* a spreadsheet's error"):
        read_scan(("1 2 3\n" * (line - 1) + f"{row}\n4 5 6\n").encode(), "txt")


def test_an_empty_cell_shifts_no_colour_into_a_coordinate():
    with pytest.raises(ScanError, match="line 3"):
        read_scan(b"x,y,z,r,g,b,quality\n1,2,3,9,9,9,1\n4,5,,9,9,9,1\n", "txt")


def test_only_the_clouds_among_text_files_are_scans(tmp_path):
    big = sheet(40)
    for name in ("cloud.asc", "cloud.txt", "leica.pts"):
        (tmp_path / name[-3:]).mkdir()
        save(name, tmp_path / name[-3:], big)
    points = rows("%.3f %.3f %.3f\n", big.vertices)
    others = {
        "notes.txt": "Scanned on 1 2 2020\n1 2 3\n",
        "key.asc": "-----BEGIN PGP PUBLIC KEY BLOCK-----\n",
        "picks.txt": rows("%.3f %.3f %.3f\n", SHEET.vertices),
        "editor.pts": "Version 1.0\n1600\n" + rows("S000 %.3f %.3f %.3f\n", big.vertices),
        "subjects.txt": f"id age sex\n{points}",
        "long.txt": "landmark x y z\n" + rows("1 %.3f %.3f %.3f\n", big.vertices),
        "study.txt": f"[individuals]\n1\n[landmarks]\n1600\n[dimensions]\n3\n[rawpoints]\n'#1\n{points}",
        "wide.txt": ("1.5 " * 30 + "\n") * 2000,
        "face.obj": "v 0 0 0\n",
        "face.txt": points,
        "face.obj.asc": points,
        "face.usdz": "the same capture",
        "cut.pts": "30000\n1 2 3\n4 5 6\n",
    }
    for name, text in others.items():
        write(tmp_path / name, text)
    scans = list_scans(tmp_path)
    assert list(scans) == ["asc/cloud.asc", "cut.pts", "face.obj", "pts/leica.pts", "txt/cloud.txt"]
    assert not read_labels([tmp_path / "txt", tmp_path / "pts"], scans, ()).found
    with pytest.raises(ArgumentError, match="it may be an input"):
        Outputs("export", overwrite=True).check(tmp_path / "txt" / "cloud.txt")
    Outputs("export", overwrite=True).check(tmp_path / "study.txt")


def test_a_depth_cameras_room(data):
    scan = read_scan(data / "scans" / "kinect_room.pcd")
    theirs = pytest.importorskip("pypcd4").PointCloud.from_path(data / "scans" / "kinect_room.pcd")
    np.testing.assert_array_equal(scan.vertices, theirs.numpy())
