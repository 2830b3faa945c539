"""Which files in a folder are people, and whether their ids survive an export."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import fastlm
from fastlm.batch.store import write_results
from fastlm.formats import id_paths
from fastlm.formats.id_paths import path_for
from fastlm.formats.labels import read_labels
from fastlm.formats.listing import list_scans
from tests.batch.store.made_up import HEADER, NAMES, made_up
from tests.reference.true_results import face, header, run

LONG = "é" * 125 + "x.ply"  # 255 bytes
IDS = ["A.ply", "a.ply", " a.ply", " b.ply", "Site/c.ply", "site/c.ply", LONG, LONG.replace("x", "y")]


def test_meshes_that_fastlm_derived_are_no_people(study):
    run("cohort", "r.h5", "-o", "scans/cohort")
    for format in ("ply", "obj"):
        run("export", "r.h5", "-o", "scans/meshes", "--dense", "--format", format)
        run("model", "mean-face", "-o", f"scans/mean.{format}")
    shutil.copy("scans/meshes/0.ply.ply", "scans/renamed.ply")
    run("simulate", "-n", 1, "-o", "scans", "--resolution", 3)
    fastlm.write_scan(fastlm.read_scan("scans/mean.obj"), "scans/mine.obj")
    assert list(list_scans("scans")) == ["0.ply", "1.ply", "2.ply", "mine.obj", "scans/face00000.ply"]
    assert list(list_scans("scans/mean.ply")) == ["mean.ply"]
    with pytest.raises(fastlm.ArgumentError, match="only meshes that fastlm wrote"):
        list_scans("scans/meshes")


def test_a_scan_in_a_format_that_is_not_read_is_reported(tmp_path):
    for name in ("a.fbx", "b.USDZ", "c.pcd", "d.tsb", "d.obj", "notes.docx"):
        (tmp_path / name).write_text("data")
    summary = fastlm.detect_many(tmp_path, tmp_path / "r.h5", jobs=1)
    assert list(summary.failures) == ["a.fbx", "b.USDZ", "c.pcd", "d.obj"]
    assert "files are not read" in summary.failures["a.fbx"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_loops_of_links_end_no_run(study):
    for link, target in {"scans/loop": "loop", "scans/a.ply": "b", "scans/b": "a.ply", "loop.h5": "loop.h5"}.items():
        os.symlink(target, link)
    said = run("detect", "scans", "-o", "new.h5", "-j", 1, status=1)
    assert "a.ply: cannot be read" in said and "1 failed" in said
    assert len(run("export", "r.h5", "-o", "scans/loop/a.csv", status=1).splitlines()) == 1
    assert len(run("export", "loop.h5", "-o", "a.csv", status=1).splitlines()) == 1


@pytest.mark.parametrize("case_matters", {False, id_paths.CASE_MATTERS})
@pytest.mark.parametrize("format", ["csv", "wide-csv", "tps", "morphologika", "mrk.json", "fcsv", "pp", "ljson"])
def test_awkward_ids_come_back_from_an_export(tmp_path, monkeypatch, format, case_matters):
    monkeypatch.setattr(id_paths, "CASE_MATTERS", case_matters)
    results = {scan_id: made_up(seed) for seed, scan_id in enumerate(IDS)}
    write_results(tmp_path / "r.h5", results, header=HEADER)
    name = {"csv": "a.csv", "wide-csv": "a.csv", "tps": "a.tps", "morphologika": "a.txt"}.get(format, "")
    for _ in range(2):
        fastlm.export_results(tmp_path / "r.h5", tmp_path / "out" / name, format=format, inferred=True)
    files = [path for path in (tmp_path / "out").rglob("[!.]*") if path.is_file()]
    for given in (tmp_path / "out", files):
        labels = read_labels(given, dict.fromkeys(IDS), NAMES)
        assert labels.found == {scan_id: result.landmarks for scan_id, result in results.items()}
    assert case_matters or len({str(path).casefold() for path in files}) == len(files)


@pytest.mark.skipif(sys.platform != "linux", reason="the disk must take these names")
def test_a_scan_with_an_awkward_name_is_corrected_from_its_export(study):
    names = ["A.ply", "a.ply", " b.ply", LONG]
    Path("odd").mkdir()
    for seed, name in enumerate(names):
        fastlm.write_scan(fastlm.Scan(face(seed), header().template.triangles), f"odd/{name}")
    run("detect", "odd", "-o", "odd.h5", "-j", 1, "--pictures", "pictures")
    run("export", "odd.h5", "-o", "edited", "--format", "pp")
    for name in names:
        path = path_for("edited", name, ".pp")
        points = fastlm.read_landmarks(path)
        fastlm.write_landmarks({**points, "prn": points["prn"] + [1, 0, 0]}, path)
    run("correct", "odd.h5", "edited", "-j", 1)
    with fastlm.open_results("odd.h5") as results:
        assert [list(results[name].manual) for name in names] == [["prn"]] * len(names)


def test_each_id_has_its_own_file_inside_the_folder():
    ids = ["a/b.obj", "../b.obj", "/b.obj", "a//b.obj", "a%2Fb.obj", "..%2Fb.obj", "C:\\b.obj", "..", "./b.obj"]
    paths = [path_for("out", one, ".ply") for one in ids]
    assert paths[0] == Path("out/a/b.obj.ply")
    assert len(set(paths)) == len(ids)
    assert all(path.resolve().is_relative_to(Path("out").resolve()) for path in paths)
