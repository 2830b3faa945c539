"""Whole scans and points in the face frame and the Frankfort frame."""

import os
from pathlib import Path

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

import fastlm
from fastlm.batch.fingerprint import hash_scan
from fastlm.batch.store import ResultsWriter, Source
from fastlm.cli import main
from fastlm.formats import read_specimens
from fastlm.formats.listing import list_scans
from fastlm.geometry.transforms import move
from tests.reference import scan_files, true_results

SHEET = scan_files.sheet()
NAMES = ("materials.obj", "texture.glb", "little.ply", "cloud.ply")


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Runs the command on a study in centimetres, whose results are a face's and whose scans are only sheets."""
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    with ResultsWriter("r.h5", true_results.header()) as writer:
        for seed, name in enumerate(NAMES):
            (scan_files.TEXTURED | scan_files.COLORED | scan_files.CLOUDS)[name](
                SHEET, path := tmp_path / "scans" / name
            )
            result = true_results.result_of(true_results.face(0), true_results.any_pose(seed, 10), mm_per_unit=10.0)
            writer.put(name, result, Source(path=str(path), sha256=hash_scan(path)))

    def run(*arguments, status=0):
        outcome = CliRunner().invoke(main, ["export", "r.h5", "-o", *arguments], catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return run


@pytest.mark.parametrize("format", ["obj", "ply"])
def test_scans_keep_their_colours_and_follow_their_transforms(export, format):
    assert "scale that was not stated" in export("out", "--scans", "--format", format)
    for seed, name in enumerate(NAMES):
        scan, pose = fastlm.read_scan(f"out/{name}.{format}"), np.loadtxt(f"out/{name}.transform.txt")
        np.testing.assert_allclose(pose, true_results.any_pose(seed, 10), atol=1e-9)
        np.testing.assert_allclose(scan.vertices, move(pose, SHEET.vertices), atol=1e-3)
        assert (scan.texture is not None) == (seed < 2) and scan.notes == ()
        if scan.triangles is not None:
            colors = scan.color_at(np.arange(50), np.tile([0.0, 1, 0], (50, 1)))
            np.testing.assert_allclose(colors, SHEET.colors[scan.triangles[:, 1]], atol=1.5)
    theirs = trimesh.load(f"out/texture.glb.{format}", process=False)
    places = move(np.linalg.inv(true_results.any_pose(1, 10)), theirs.vertices)
    np.testing.assert_allclose(theirs.visual.uv, (places[:, :2] + (50, 30)) / 100, atol=1e-4)
    assert list(list_scans(".")) == sorted(f"scans/{name}" for name in NAMES)
    export("out", "--scans", "--format", format, "--frame", "frankfort")


def test_points_and_scans_share_the_frankfort_frame_and_a_stated_scale(export):
    export("out", "--scans", "--frame", "Frankfort", "--units", "10.5")
    export("points.csv", "--frame", "frankfort", "--units", "10.5")
    points = read_specimens("points.csv")["little.ply"]
    np.testing.assert_allclose([points["t_l"][1], points["t_r"][1], (points["or_l"] + points["or_r"])[1]], 0, atol=1e-6)
    assert points["t_l"][0] > 55 and points["prn"][2] > 80
    with fastlm.open_results("r.h5") as results:
        own = results["little.ply"].landmarks.points
    pose = np.loadtxt("out/little.ply.transform.txt")
    np.testing.assert_allclose(move(pose, own), points.points, atol=1e-6)
    assert np.linalg.det(pose) == pytest.approx(10.5**3)


def test_a_changed_scan_costs_only_itself_and_an_excluded_one_is_withdrawn(export):
    export("out", "--scans")
    scan_files.ply(scan_files.sheet(5), Path("scans/little.ply"))
    assert CliRunner().invoke(main, ["exclude", "r.h5", "materials.obj"]).exit_code == 0
    said = export("out", "--scans", status=1)
    assert "2 scans" in said and "changed since it was landmarked" in said
    assert not list(Path("out").glob("materials*"))


def test_nothing_is_lost_or_given_away(export):
    if os.name != "nt":
        Path("scans/second.png").chmod(0o600)
    export("out", "--scans")
    assert os.name == "nt" or Path("out/materials.obj.2.png").stat().st_mode & 0o077 == 0
    Path("out/materials.obj.mtl").write_text("my own")
    assert "not an unedited output" in export("out", "--scans", status=2)
    assert "does not go with --scans" in export("out", "--scans", "--dense", status=2)
    assert "--aligned or --frame" in export("a.csv", "--aligned", "--frame", "face", status=2)
    assert "face or frankfort" in export("out", "--scans", "--frame", "natural", status=2)
