import shutil
from pathlib import Path

import pytest

import fastlm
from fastlm import ArgumentError, OutputError
from fastlm.batch.store import ResultsWriter
from fastlm.core.writing.irreplaceable import SURFACE_SUFFIXES
from fastlm.core.writing.outputs import Outputs
from fastlm.core.writing.seals import RECORD
from fastlm.formats import SCAN_SUFFIXES, write_csv
from tests.core.writing.commands import QUICK, contents
from tests.reference.true_results import face, result_of, run


@pytest.mark.parametrize(("call", "output", "file"), QUICK)
def test_a_command_replaces_its_own_output_until_a_person_edits_it(study, call, output, file):
    words = [*call.split(), output]
    run(*words)
    with ResultsWriter("r.h5") as writer:
        writer.put("1.ply", result_of(face(9)), writer.source("1.ply"))
    run(*words)
    with open(file, "ab") as edited:
        edited.write(b"\nan hour's work\n")
    before = contents()
    said = run(*words, status=2)
    assert "--overwrite" in said and len(said.splitlines()) == 1 and contents() == before
    run(*words, "--overwrite")
    assert b"an hour's work" not in Path(file).read_bytes()


@pytest.mark.parametrize(
    "call",
    [
        "train scans --labels labels -o",
        "build scans -o",
        "model annotate picked.csv -o",
        "model retemplate scans/0.ply -o",
        "export other.h5 --format csv -o",
    ],
)
@pytest.mark.parametrize("victim", ["r.h5", "r.h5.journal", "unlisted.ply", "unlisted.fbx", "skin.jpg", "scans/0.png"])
def test_results_and_scans_are_not_replaced_even_on_request(study, call, victim):
    shutil.copy("r.h5", "other.h5")
    for name in ("unlisted.ply", "unlisted.fbx", "skin.jpg", "scans/0.png"):
        shutil.copy("scans/0.ply", name)
    before = contents()
    assert "choose another output" in run(*call.split(), victim, "--overwrite", status=2)
    assert contents() == before


def test_every_format_that_is_read_counts_as_a_scan():
    assert set(SCAN_SUFFIXES) <= set(SURFACE_SUFFIXES)


def test_the_mean_face_replaces_no_scan_and_then_writes_no_landmarks(study):
    before = contents()
    run("model", "mean-face", "-o", "scans/0.ply", "--landmarks", "new.csv", "--overwrite", status=2)
    assert contents() == before


def test_neither_a_raters_table_nor_another_commands_is_replaced(study):
    run("export", "r.h5", "-o", "a.csv")
    before = contents()
    for call in ("export r.h5 -o labels/0.csv", "measure r.h5 -o labels/0.csv", "measure r.h5 -o a.csv"):
        assert "not an unedited output" in run(*call.split(), status=2)
    assert contents() == before


@pytest.mark.parametrize("call", ["export r.h5 -o a.csv", "export r.h5 --format pp -o out", "measure r.h5 -o m.csv"])
def test_the_same_bytes_need_no_record(study, call):
    run(*call.split())
    next(study.rglob(RECORD)).unlink()
    run(*call.split())


def test_a_folder_that_has_moved_is_still_known(study):
    run("cohort", "r.h5", "-o", "out")
    Path("out").rename("moved")
    run("remove", "r.h5", "1.ply")
    run("cohort", "r.h5", "-o", "moved")
    assert sorted(path.name for path in Path("moved/asymmetry").iterdir()) == ["0.ply.ply", "2.ply.ply"]
    assert set(Path("moved", RECORD).read_text()) <= set("0123456789abcdef\n")


def test_simulate_and_demo_leave_edited_labels(tmp_path):
    call = "simulate", "-n", 1, "-o", tmp_path, "--resolution", 3
    run(*call)
    run(*call)
    (tmp_path / "labels" / "face00000.csv").write_text("mine")
    (tmp_path / ".fastlm-demo").touch()
    run(*call, status=2)
    run("demo", "-o", tmp_path, status=2)
    assert (tmp_path / "labels" / "face00000.csv").read_text() == "mine"


def test_python_calls_replace_any_file_but_results(study):
    model = fastlm.load_model()
    writers = {
        "a.ply": lambda path: fastlm.write_scan(model.mean_face, path),
        "b.csv": lambda path: fastlm.write_landmarks({"prn": (1, 2, 3)}, path),
        "c.csv": lambda path: write_csv(path, ["a"], []),
        "d.h5": model.save,
    }
    for name, write in writers.items():
        shutil.copy("r.h5", name)
        with pytest.raises(ArgumentError, match="it is a results file"):
            write(name)
        assert Path(name).read_bytes() == Path("r.h5").read_bytes()
        Path(name).write_text("old")
        write(name)
        assert Path(name).read_bytes() != b"old"


def test_a_file_that_is_saved_during_the_work_is_kept(tmp_path):
    outputs, path = Outputs("test"), tmp_path / "a.csv"
    outputs.check(path)
    with pytest.raises(ArgumentError, match="it exists"), outputs.writing(path):
        path.write_text("mine")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "in").write_text("x")
    (tmp_path / "link").hardlink_to(tmp_path / "in")
    outputs = Outputs("test", inputs=[tmp_path / "in", tmp_path / "absent", None], overwrite=True)
    outputs.check(tmp_path / "new")
    with pytest.raises(ArgumentError, match="is an input"):
        outputs.check(tmp_path / "link")


def test_a_place_that_takes_no_file_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "below.csv"):
        with pytest.raises(OutputError, match="cannot be written"):
            Outputs("test").check(path)
