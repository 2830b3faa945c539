"""One mesh in every format, whole and damaged."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest

from fastlm import ScanError, read_scan
from tests.reference import scan_files as files

SHEET = files.sheet()
MESHES = files.COLORED | files.TEXTURED | files.BARE
PATCHES = (b"", b"-", b"\n", b"9999999999", b"\xff\xff\xff\x7f", b"1e999 ", b"\0")


def save(name, folder, sample=SHEET):
    if name.endswith((".vtk", ".vtp")):
        pytest.importorskip("vtkmodules")
    if name in files.GRIDS:
        files.GRIDS[name](*grid_of(sample), folder / name)
    else:
        (MESHES | files.CLOUDS)[name](sample, folder / name)
    return folder / name


def grid_of(sample):
    side = round(len(sample.vertices) ** 0.5)
    return sample.vertices.reshape(side, side, 3)[::-1].copy(), sample.colors.reshape(side, side, 3)[::-1]


@pytest.mark.parametrize("name", MESHES)
def test_every_format_gives_the_same_triangles_and_colors(name, tmp_path):
    scan = read_scan(save(name, tmp_path))
    np.testing.assert_allclose(scan.vertices[scan.triangles], SHEET.vertices[SHEET.triangles], atol=1e-4)
    weights = np.tile([0.6, 0.3, 0.1], (len(SHEET.triangles), 1))
    expected = np.einsum("nc,ncd->nd", weights, SHEET.colors[SHEET.triangles])
    colors = scan.color_at(np.arange(len(weights)), weights)
    np.testing.assert_allclose(colors, expected * np.nan if name in files.BARE else expected, atol=1.5)
    assert scan.notes == ()


@pytest.mark.parametrize("name", files.CLOUDS)
def test_point_clouds(name, tmp_path):
    scan = read_scan(save(name, tmp_path))
    np.testing.assert_allclose(scan.vertices, SHEET.vertices, atol=1e-4)
    assert scan.triangles is None
    assert scan.colors is None if name == "plain.xyz" else np.array_equal(scan.colors, SHEET.colors)


@pytest.mark.parametrize("name", files.GRIDS)
def test_range_images_leave_out_the_background_and_jumps(name, tmp_path):
    points, image = grid_of(SHEET)
    points[0, 0] = np.nan
    points[:, -1, 2] += 1000
    files.GRIDS[name](points, image, tmp_path / name)
    scan = read_scan(tmp_path / name)
    assert len(scan.vertices) == 35
    assert len(scan.triangles) == 2 * 5 * 4 - 1
    corners = scan.vertices[scan.triangles[:, 0]]
    colors = scan.color_at(np.arange(len(corners)), np.tile([1.0, 0, 0], (len(corners), 1)))
    np.testing.assert_allclose(colors[:, :2], (corners[:, :2] + (50, 30)) * 2.55, atol=1)


def test_frgc_finds_the_photograph_with_the_next_number(tmp_path):
    files.frgc(*grid_of(SHEET), tmp_path / "02463d099.abs.gz")
    (tmp_path / "02463d099.ppm").rename(tmp_path / "02463d100.ppm")
    assert read_scan(tmp_path / "02463d099.abs.gz").texture.images == (tmp_path / "02463d100.ppm",)


@pytest.mark.parametrize("name", sorted((files.TEXTURED | files.GRIDS).keys() - {"texture.glb", "embedded.gltf"}))
def test_a_missing_texture_is_noted(name, tmp_path):
    path = save(name, tmp_path)
    for image in list(tmp_path.rglob("*.[bp][mnp][pgm]")):
        image.unlink()
    scan = read_scan(path)
    assert scan.texture is None
    assert len(scan.triangles) == len(SHEET.triangles)
    assert "it is missing" in scan.notes[0]


@pytest.mark.parametrize(
    "name", [name for name in MESHES | files.CLOUDS | files.GRIDS if name[-3:].lower() not in ("obj", "xyz")]
)
def test_a_cut_file_is_refused(name, tmp_path):
    path = save(name, tmp_path)
    data = path.read_bytes()
    for share in (0.004, 0.05, 0.3, 0.6, 0.8, 0.93):
        path.write_bytes(data[: int(share * len(data))])
        with pytest.raises(ScanError, match=name):
            read_scan(path)


@pytest.mark.parametrize("name", [name for name in MESHES | files.CLOUDS | files.GRIDS if ".vt" not in name])
@pytest.mark.filterwarnings("error")
def test_damage_gives_a_scan_error_or_a_sound_scan(name, tmp_path):
    path, rng = save(name, tmp_path), np.random.default_rng(0)
    data = path.read_bytes()
    for _ in range(25):
        start = int(rng.random() ** 2 * len(data))
        patch = PATCHES[rng.integers(len(PATCHES))]
        path.write_bytes(data[:start] + patch + data[start + rng.choice([0, 1, 4]) :])
        with contextlib.suppress(ScanError):
            scan = read_scan(path)
            if scan.triangles is not None:
                assert 0 <= scan.triangles.min() <= scan.triangles.max() < len(scan.vertices)
                assert scan.color_at([0], [[1.0, 0, 0]]).shape == (1, 3)


CLAIMS = {
    "a.ply": b"ply\nformat binary_little_endian 1.0\nelement vertex 2000000000\nproperty float x\nend_header\n",
    "a.stl": bytes(80) + b"\xff\xff\xff\x7f",
    "a.off": b"OFF\n2000000000 5 0\n",
    "a.abs": b"90000 rows\n90000 columns\npixels (flag X Y Z):\n1",
    "a.bnt": b"\xff\xff\xff\xff" + bytes(20),
    "a.vtk": b"# vtk DataFile Version 2.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 2000000000 float\n",
    "a.vtp": b'<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="2000000000">',
    "a.gltf": b'{"asset": {"version": "2.0"}, "accessors": [{"bufferView": 0, "count": 2000000000}],'
    b'"nodes": [{"mesh": 0}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]}',
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_beyond_the_limit_is_refused(name, tmp_path):
    if ".vt" in name:
        pytest.importorskip("vtkmodules")
    (tmp_path / name).write_bytes(CLAIMS[name])
    with pytest.raises(ScanError, match=rf"{name}: it claims .* the limit is"):
        read_scan(tmp_path / name)


def test_a_file_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlm.formats.files.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ScanError, match="unpacks to more than the limit"):
        read_scan(save("packed.abs.gz", tmp_path))


def test_what_is_no_scan_file(tmp_path):
    (tmp_path / "empty.obj").touch()
    (tmp_path / "folder.obj").mkdir()
    (tmp_path / "a.doc").write_text("x")
    causes = {"empty.obj": "empty", "folder.obj": "folder", "gone.obj": "be read", "a.doc": "no scan format"}
    for name, cause in causes.items():
        with pytest.raises(ScanError, match=f"{name}: .*{cause}"):
            read_scan(tmp_path / name)


def test_vtk_names_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlm.formats.scans.vtk.find_spec", lambda name: None)
    (tmp_path / "a.vtk").write_text("x")
    with pytest.raises(ScanError, match="pip install vtk"):
        read_scan(tmp_path / "a.vtk")


def test_vtk_text_that_is_cut_within_a_number(tmp_path):
    path = save("text.vtk", tmp_path)
    path.write_bytes(path.read_bytes().partition(b"-40 -4")[0] + b"-4")
    with pytest.raises(ScanError, match=r"is cut.*last section in the file is POINTS"):
        read_scan(path)


def test_vtk_outlives_its_reader(tmp_path, monkeypatch):
    path = save("binary.vtk", tmp_path)
    from fastlm.formats.scans import vtk

    vtk._READER.stop()
    with monkeypatch.context() as patch, pytest.raises(ScanError, match="VTK's reader stopped"):
        patch.setattr("fastlm.formats.reader_process.PATIENCE_SECONDS", 0)
        read_scan(path)
    assert len(read_scan(path).triangles) == len(SHEET.triangles)


def test_reading_a_binary_ply_loads_no_heavy_library(tmp_path):
    program = f"import sys, fastlm; fastlm.read_scan({str(save('little.ply', tmp_path))!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "trimesh", "PIL", "vtkmodules", "scipy"} & set(loaded)


def test_real_scans(data):
    scan = read_scan(data / "scans" / "cliniface.obj")
    assert (len(scan.vertices), len(scan.triangles)) == (23583, 46204)
    red, _, blue = np.nanmean(scan.color_at(np.arange(46204), np.full((46204, 3), 1 / 3)), axis=0)
    assert red > blue
    pytest.importorskip("vtkmodules")
    first, second = (read_scan(data / "scans" / name) for name in ("smile.vtk", "smile.ply"))
    np.testing.assert_allclose(first.vertices[first.triangles], second.vertices[second.triangles], atol=1e-6)
