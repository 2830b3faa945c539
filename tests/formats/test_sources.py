"""Scans that come as bytes or as open files, and formats that are not read."""

import io
import tempfile

import numpy as np
import pytest

from fastlm import ArgumentError, ScanError, read_scan
from fastlm.formats import as_scan, sources
from tests.reference import scan_files

WRITERS = scan_files.COLORED | scan_files.BARE | scan_files.CLOUDS


def corners(scan):
    return scan.vertices if scan.triangles is None else scan.vertices[scan.triangles]


@pytest.mark.parametrize("name", WRITERS)
def test_bytes_give_what_the_file_gives(name, tmp_path, monkeypatch):
    WRITERS[name](scan_files.sheet(), tmp_path / name)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    whole, scan = read_scan(tmp_path / name), read_scan((tmp_path / name).read_bytes(), name.split(".")[1])
    np.testing.assert_allclose(corners(scan), corners(whole), atol=1e-5)
    assert np.array_equal(scan.colors, whole.colors)
    assert scan.name == "scan" and not list(scratch.iterdir())


def test_file_objects_and_paths_with_a_stated_format(tmp_path):
    scan_files.ply(sheet := scan_files.sheet(), tmp_path / "face.ply")
    data = (tmp_path / "face.ply").read_bytes()
    (tmp_path / "upload").write_bytes(data)
    with open(tmp_path / "face.ply", "rb") as file:
        scans = [as_scan(file), read_scan(io.BytesIO(data), ".PLY"), read_scan(tmp_path / "upload", format="ply")]
        assert not file.closed
    for scan in [*scans, read_scan(bytearray(data), "ply"), read_scan(memoryview(data), "ply")]:
        np.testing.assert_allclose(scan.vertices, sheet.vertices, atol=1e-5)


def test_bytes_bring_their_own_texture_and_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("texture.glb", "materials.obj", "nodes.gltf"):
        scan_files.TEXTURED[name](scan_files.sheet(), tmp_path / name)
    assert read_scan((tmp_path / "texture.glb").read_bytes(), "glb").texture is not None
    scan = read_scan((tmp_path / "materials.obj").read_bytes(), "obj")
    assert scan.texture is None and "material file" in scan.notes[0]
    with pytest.raises(ScanError, match="not beside it"):
        read_scan((tmp_path / "nodes.gltf").read_bytes(), "gltf")


@pytest.mark.parametrize(
    ("given", "format", "error", "message"),
    [
        (b"v 0 0 0", None, ArgumentError, "needs its format"),
        (b"v 0 0 0", "jpeg", ArgumentError, "must be one of obj ply"),
        (io.StringIO("v 0 0 0"), "obj", ArgumentError, "binary mode"),
        (7, "obj", ArgumentError, "not int"),
        (b"", "obj", ScanError, "^scan: it is empty"),
        (b"v 0 0\n", "obj", ScanError, "^scan: line 1"),
        (b"<VTKFile", "vtp", ScanError, "^scan: is cut"),
        (b"Kaydara FBX Binary", "fbx", ScanError, "export it as GLB or OBJ"),
        (io.BytesIO(bytes(2000)), "stl", ScanError, "limit of 1,000 bytes"),
    ],
)
def test_what_cannot_be_read_says_why(given, format, error, message, monkeypatch):
    monkeypatch.setattr(sources, "MAX_SCAN_BYTES", 1000)
    with pytest.raises(error, match=message):
        read_scan(given, format)
