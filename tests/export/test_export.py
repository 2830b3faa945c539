import csv
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

from fastlm import Landmarks, open_results, read_landmarks
from fastlm.batch.store import ResultsWriter, Source, write_results
from fastlm.cli import main
from fastlm.export.results import export_results
from fastlm.formats import read_specimens
from tests.batch.store.made_up import HEADER, NAMES, made_up
from tests.reference import true_results

RESULTS = {"=b,c.ply": made_up(1), "site/a.obj": made_up(2, offset=5e6)}


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_results("r.h5", RESULTS, failures={"bad.obj": "no face"}, header=HEADER)

    def run(*arguments, status=0):
        outcome = CliRunner().invoke(main, ["export", "r.h5", "-o", *arguments], catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return run


def seen_only(result):
    return Landmarks(NAMES, result.landmarks.points * [[1], [np.nan], [np.nan]])


def test_the_long_table(export):
    assert "failed: bad.obj" in export("a.csv")
    with open("a.csv", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert ",".join(header) == "scan,landmark,x,y,z,uncertainty_mm,visibility,status,mm_per_unit,scale_source"
    assert rows[0][:2] + rows[0][5:] == ["'=b,c.ply", "prn", "1.5", "seen", "review", "10.0", "guessed"]
    assert rows[5][5:] == ["", "outside", "ok", "10.0", "guessed"]
    assert read_specimens("a.csv") == {scan_id: result.landmarks for scan_id, result in RESULTS.items()}


@pytest.mark.parametrize("arguments", [["a.tps"], ["a.txt"], ["a.csv", "--format", "wide-csv"]])
def test_one_file_without_visibility(export, arguments):
    assert "missing (4)" in export(*arguments)
    assert read_specimens(arguments[0]) == {scan_id: seen_only(result) for scan_id, result in RESULTS.items()}
    export(*arguments, "--inferred")
    assert read_specimens(arguments[0]) == {scan_id: result.landmarks for scan_id, result in RESULTS.items()}


@pytest.mark.parametrize("format", ["mrk.json", "fcsv", "pp", "ljson"])
def test_a_file_for_each_scan(export, format):
    export("out", "--format", format)
    for scan_id, result in RESULTS.items():
        assert read_landmarks(f"out/{scan_id}.{format}") == seen_only(result)


def test_arrays(export):
    export("a.npy")
    np.testing.assert_equal(np.load("a.npy"), [seen_only(result).points for result in RESULTS.values()])
    export("a.npz")
    with np.load("a.npz") as arrays:
        np.testing.assert_equal(arrays["points"], [result.landmarks.points for result in RESULTS.values()])
        assert (arrays["ids"].tolist(), tuple(arrays["names"])) == (list(RESULTS), NAMES)
        assert arrays["visibility"][1].tolist() == ["seen", "covered", "outside"]


def test_dense_points(export):
    dense, observed = (np.array([getattr(r, name) for r in RESULTS.values()]) for name in ("dense", "observed"))
    for arguments in (["a.npz"], ["a.npy"], ["a.csv"], ["bare", "--format", "bare-csv"]):
        export(*arguments, "--dense")
    with np.load("a.npz") as arrays:
        np.testing.assert_allclose(arrays["points"], dense, rtol=0, atol=1e-4)
        np.testing.assert_equal((arrays["observed"], arrays["triangles"]), (observed, HEADER.template.triangles))
    wide = [landmarks.points for landmarks in read_specimens("a.csv").values()]
    bare = [np.loadtxt(f"bare/{scan_id}.csv", delimiter=",") for scan_id in RESULTS]
    for found in (np.load("a.npy"), wide, bare):
        np.testing.assert_allclose(found, np.where(observed[..., None], dense, np.nan), rtol=0, atol=1e-4)


@pytest.mark.parametrize("format", ["ply", "obj"])
def test_meshes_keep_every_row_and_show_the_inferred_ones(export, format):
    export("out", "--dense", "--format", format)
    for scan_id, result in RESULTS.items():
        mesh = trimesh.load_mesh(f"out/{scan_id}.{format}", process=False, maintain_order=True)
        np.testing.assert_allclose(mesh.vertices, result.dense, rtol=0, atol=1e-4)
        np.testing.assert_equal(np.asarray(mesh.faces), result.triangles)
        np.testing.assert_equal(np.asarray(mesh.visual.vertex_colors[:, 2]) > 100, result.observed)


def test_aligned_copies_of_one_face_coincide(export):
    face, turn = replace(made_up(0), pose=np.eye(4), mm_per_unit=1.0), np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    other = replace(face, landmarks=Landmarks(NAMES, face.landmarks.points @ turn * 1.1 + 40))
    write_results("s.h5", {"a": face, "b": other}, header=HEADER)
    export_results("s.h5", "a.npz", aligned=True)
    with np.load("a.npz") as arrays:
        np.testing.assert_allclose(*arrays["points"], atol=1e-6)
        assert arrays["mm_per_unit"][1] / arrays["mm_per_unit"][0] == pytest.approx(1.1)


def test_units_are_stated_after_detection_if_they_suit_the_face(tmp_path):
    result = true_results.result_of(true_results.face(0), true_results.any_pose(0, 10.0), mm_per_unit=10.0)
    path = true_results.stored(tmp_path / "r.h5", {"a": result})
    for units, expected, source in ((None, 10, "guessed"), (10.5, 10.5, "stated"), ("in", 10, "guessed")):
        notes = export_results(path, tmp_path / "a.npz", units=units).notes
        with np.load(tmp_path / "a.npz") as arrays:
            assert (arrays["mm_per_unit"][0], arrays["scale_source"][0]) == (expected, source)
            assert arrays["uncertainty_mm"][0, 0] == pytest.approx(2 * expected / 10)
        assert bool(notes) == (units == "in")
    call = "export", path, "-o", tmp_path / "a.npy", "--aligned", "--no-scaling", "--inferred"
    assert "--units" in true_results.run(*call, status=1)
    true_results.run(*call, "--units", "cm")
    size = np.linalg.norm(result.landmarks.points - result.landmarks.points.mean(axis=0))
    assert np.linalg.norm(np.load(tmp_path / "a.npy")) == pytest.approx(10 * size)


def test_no_input_is_overwritten(export, tmp_path):
    for name in ("face.obj", "face.jpg"):
        (tmp_path / name).write_text("precious")
    with ResultsWriter("one.h5", HEADER) as writer:
        writer.put("face.obj", made_up(0), Source(path=str(tmp_path / "face.obj")))
    for output, *options in (
        ["face.obj", "--dense", "--overwrite"],
        ["one.h5", "--format=csv"],
        ["face.jpg", "--format=csv"],
    ):
        outcome = CliRunner().invoke(main, ["export", "one.h5", "-o", output, *options])
        assert (outcome.exit_code, "an input" in outcome.output) == (2, True)
    assert (tmp_path / "face.obj").read_text() == (tmp_path / "face.jpg").read_text() == "precious"
    with open_results("one.h5") as results:
        assert export_results(results, "face.pp").path.is_file()


def test_an_edited_file_is_replaced_only_on_request(export, tmp_path):
    export("out", "--format", "pp")
    export("out", "--format", "pp")
    edited = tmp_path / "out" / "site" / "a.obj.pp"
    edited.write_text("an hour's work")
    assert "--overwrite" in export("out", "--format", "pp", status=2)
    assert edited.read_text() == "an hour's work"
    export("out", "--format", "pp", "--overwrite")
    assert "PickedPoints" in edited.read_text()


def test_an_id_cannot_lead_out_of_the_folder(tmp_path):
    write_results(tmp_path / "r.h5", {"../a": made_up(0), "/b": made_up(1)}, header=HEADER)
    export_results(tmp_path / "r.h5", tmp_path / "out", format="pp")
    assert [path.parent.name for path in tmp_path.rglob("*.pp")] == ["out", "out"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["a.ply"], "add --dense"), (["a.xlsx"], "state one of"), (["a.csv", "--no-scaling"], "--aligned")],
)
def test_a_wrong_call(export, arguments, advice):
    assert advice in export(*arguments, status=2)
