"""What fastlm writes, read by other programs. Each test skips where its program is not installed."""

import shutil
import subprocess

import numpy as np
import pytest

from fastlm import Landmarks, Scan, export_results, read_landmarks, write_landmarks, write_scan
from fastlm.batch.store import write_results
from tests.batch.store.made_up import HEADER, made_up
from tests.reference.landmark_files import NAMES, POINTS
from tests.reference.scan_files import sheet

SHEET = sheet()
SCAN = Scan(SHEET.vertices, SHEET.triangles, SHEET.colors)


def through_slicer(slicer, scene, node, storage, path):
    node, storage = (scene.AddNode(getattr(slicer, f"vtkMRML{name}Node")()) for name in (node, f"{storage}Storage"))
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    return node, storage


@pytest.mark.parametrize(("suffix", "storage"), [(".mrk.json", "MarkupsJson"), (".fcsv", "MarkupsFiducial")])
@pytest.mark.parametrize("ras_suffix", [None, ".ply", ".stl", ".vtk", ".vtp"])
def test_slicer_shows_a_landmark_on_its_vertex(tmp_path, suffix, storage, ras_suffix):
    slicer = pytest.importorskip("slicer", reason="needs slicer-core")
    scene, scan, path = slicer.vtkMRMLScene(), tmp_path / "a.ply", tmp_path / f"a{suffix}"
    write_scan(SCAN, scan)
    model, saver = through_slicer(slicer, scene, "Model", "Model", scan)
    vertex = SHEET.vertices[0]
    if ras_suffix:
        scan, vertex = tmp_path / f"ras{ras_suffix}", vertex * (-1, -1, 1)
        saver.SetCoordinateSystem(saver.CoordinateSystemRAS)
        saver.SetFileName(str(scan))
        assert saver.WriteData(model)
    landmarks = Landmarks(["prn", "gn"], [vertex, [np.nan] * 3])
    write_landmarks(landmarks, path, scan=scan)
    points, saver = through_slicer(slicer, scene, "MarkupsFiducial", storage, path)
    np.testing.assert_allclose(points.GetNthControlPointPosition(0), model.GetPolyData().GetPoint(0), atol=1e-4)
    assert points.GetNthControlPointPositionStatus(1) == points.PositionUndefined
    assert saver.WriteData(points)
    back = read_landmarks(path, scan=scan)
    assert back.names == landmarks.names
    np.testing.assert_allclose(back.points, landmarks.points)


def test_menpo_reads_ljson(tmp_path):
    menpo_io = pytest.importorskip("menpo.io")
    write_landmarks(Landmarks(NAMES, POINTS), tmp_path / "a.ljson")
    (group,) = menpo_io.import_landmark_file(tmp_path / "a.ljson").values()
    np.testing.assert_equal((group.points, group.labels), (POINTS, NAMES))
    menpo_io.export_landmark_file(group, tmp_path / "b.ljson")
    assert read_landmarks(tmp_path / "b.ljson") == Landmarks(NAMES, POINTS)


@pytest.mark.parametrize("name", ["a.ply", "a.obj"])
def test_meshlab_reads_meshes(tmp_path, name):
    meshes = pytest.importorskip("pymeshlab").MeshSet()
    write_scan(SCAN, tmp_path / name)
    meshes.load_new_mesh(str(tmp_path / name))
    mesh = meshes.current_mesh()
    np.testing.assert_allclose(mesh.vertex_matrix(), SHEET.vertices, atol=1e-5)
    np.testing.assert_equal(mesh.face_matrix(), SHEET.triangles)
    np.testing.assert_allclose(mesh.vertex_color_matrix()[:, :3] * 255, SHEET.colors, atol=1.01)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_reads_the_tables(tmp_path):
    write_results(tmp_path / "r.h5", {'a, "b"': made_up(0)}, header=HEADER)
    for format in ("csv", "wide-csv"):
        export_results(tmp_path / "r.h5", tmp_path / format, format=format)
    program = """long <- read.csv("csv"); wide <- read.csv("wide-csv")
        cat(long$scan[1], long$z[2], long$uncertainty_mm[3], wide$prn_y + 0, wide$ex_l_x, sep="|")"""
    output = subprocess.run(["Rscript", "-e", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    points = made_up(0).landmarks.points
    assert output.stdout == f'a, "b"|{points[1, 2]:.7g}|NA|{points[0, 1]:.7g}|NA'


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize(("suffix", "reader"), [(".fcsv", "fcsv"), (".mrk.json", "slicerjson"), (".pp", "mpp")])
def test_morpho_reads_every_row(tmp_path, suffix, reader):
    landmarks = Landmarks(NAMES[::-1], POINTS[::-1])
    write_landmarks(landmarks, tmp_path / f"a{suffix}")
    program = f"""if (!requireNamespace("Morpho", quietly = TRUE)) quit(status = 77)
        points <- Morpho::read.{reader}("a{suffix}"); cat(tolower(rownames(points)), t(points))"""
    (tmp_path / "read.R").write_text(program)
    done = subprocess.run(["Rscript", "read.R"], cwd=tmp_path, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("needs R's Morpho")
    assert done.stdout.split() == [
        *landmarks.names,
        *(f"{value:g}".replace("nan", "NA") for value in landmarks.points.flat),
    ]
