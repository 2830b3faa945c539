"""A person's work belongs to the scan, and only what a person did counts as theirs."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import detect_many, open_results
from tests.batch.people import edit_table, manual, resave, result, run, save, thin

DETECT = "detect scans -o results.h5 -j 1"
NONE = {f"{number}.ply": set() for number in range(4)}
ONE = NONE | {"1.ply": {"prn"}}


@pytest.fixture
def point(done):
    """Where prn of 1.ply was moved to, in table.csv."""
    run("export results.h5 -o table.csv")
    point = edit_table("table.csv", "1.ply", "prn")
    run("correct results.h5 table.csv")
    assert manual() == ONE
    return point


def asks_for_review(scan_id, path="results.h5"):
    return any("changed" in reason for reason in result(scan_id, path).reasons)


def test_an_altered_surface_keeps_its_one_correction_and_asks_for_review(point):
    thin("scans/1.ply")
    thin("scans/2.ply")
    run(DETECT)
    assert "0 refitted, 4 unchanged" in run("correct results.h5 table.csv").stdout
    assert manual() == ONE and asks_for_review("1.ply") and not asks_for_review("2.ply")
    np.testing.assert_allclose(result("1.ply").landmarks["prn"], point)
    edit_table("table.csv", "1.ply", "sn")
    run("correct results.h5 table.csv")
    assert manual()["1.ply"] == {"prn", "sn"} and not asks_for_review("1.ply")


@pytest.mark.parametrize("format", ["csv", "wide-csv", "mrk.json", "fcsv", "pp", "tps", "morphologika", "ljson"])
def test_no_export_from_before_a_carry_holds_an_edit(point, format):
    old = "old" + {"csv": ".csv", "wide-csv": ".csv", "tps": ".tps", "morphologika": ".txt"}.get(format, "")
    run(f"export results.h5 -o {old} --format {format}")
    run("detect scans -o dense.h5 --method dense --carry results.h5 -j 1")
    for file in (old, "table.csv"):
        assert "0 refitted, 4 unchanged" in run(f"correct dense.h5 {file}").stdout
    assert manual("dense.h5") == ONE


def test_an_export_of_a_fit_that_is_not_on_record_is_refused(point):
    run("export results.h5 -o refitted.csv")
    run("detect scans/1.ply -o dense.h5 --method dense")
    run("remove results.h5 1.ply")
    run(DETECT)
    for results in ("dense.h5", "results.h5"):
        assert "differ as those of another fit do" in run(f"correct {results} refitted.csv", 1).stderr
        assert not any(manual(results).values())
    run("correct results.h5 refitted.csv --all-mine")
    assert len(manual()["1.ply"]) > 10


def test_many_real_edits_in_an_export_are_taken(done):
    run("export results.h5 -o table.csv")
    names = result("1.ply").landmarks.names[:40]
    for name in names:
        edit_table("table.csv", "1.ply", name, (1, 0, 0))
    run("correct results.h5 table.csv")
    assert manual()["1.ply"] == set(names)


def test_an_exported_correction_does_not_come_back_but_the_persons_own_file_does(point):
    run("export results.h5 -o between.csv")
    shutil.copy("table.csv", "second.csv")
    second = edit_table("second.csv", "1.ply", "prn", (0, 1, 0))
    run("correct results.h5 second.csv")
    run("correct results.h5 between.csv")
    np.testing.assert_allclose(result("1.ply").landmarks["prn"], second)
    run("correct results.h5 --undo 1.ply")
    run("correct results.h5 between.csv")
    assert manual() == NONE
    run("correct results.h5 table.csv")
    assert manual() == ONE


@pytest.mark.parametrize("carried", [False, True])
@pytest.mark.parametrize("change", [None, "resave", ".obj", ".stl", "thin"])
def test_a_renamed_scan_is_one_person_with_the_corrections(point, change, carried):
    Path("scans/sub").mkdir()
    file = Path("scans/1.ply").rename("scans/sub/new.ply")
    if change == "thin":
        thin(file)
    elif change:
        file = resave(file, change if change.startswith(".") else None)
    path, scan_id = "new.h5" if carried else "results.h5", f"sub/{file.name}"
    summary = detect_many("scans", path, jobs=1, carry="results.h5" if carried else None)
    assert summary.renamed == ({} if carried else {scan_id: "1.ply"}) and not summary.warnings
    assert manual(path) == {"0.ply": set(), "2.ply": set(), "3.ply": set(), scan_id: {"prn"}}
    assert asks_for_review(scan_id, path) == (change == "thin")
    edit_table("table.csv", "1.ply", "sn")  # under its old name
    assert f"{scan_id}: moved: sn\n" in run(f"correct {path} table.csv").stdout


def test_swapped_names(point):
    for old, new in (("1", "x"), ("2", "1"), ("x", "2")):
        Path(f"scans/{old}.ply").rename(f"scans/{new}.ply")
    assert "(0 processed" in run(DETECT).stdout
    assert "0 refitted, 4 unchanged" in run("correct results.h5 table.csv").stdout
    assert manual() == NONE | {"2.ply": {"prn"}}


def test_a_copy_has_the_work_and_is_the_one_person_once_the_original_is_gone(point):
    shutil.copy("scans/1.ply", "scans/copy.ply")
    run(DETECT)
    assert manual() == ONE | {"copy.ply": {"prn"}}
    fastlm.write_landmarks({"sn": result("1.ply").landmarks["sn"] + 1}, "1.csv")
    run("correct results.h5 1.csv")
    Path("scans/1.ply").unlink()
    run(DETECT)
    assert manual() == {"0.ply": set(), "2.ply": set(), "3.ply": set(), "copy.ply": {"prn", "sn"}}


def test_a_backup_does_not_take_the_work_from_the_scan_that_was_then_cleaned(point):
    shutil.copy("scans/1.ply", "scans/backup.ply")
    thin("scans/1.ply")
    run(DETECT)
    assert manual() == ONE | {"backup.ply": {"prn"}}
    assert asks_for_review("1.ply") and not asks_for_review("backup.ply")


def test_a_new_scan_under_a_name_that_was_given_up_has_no_work(point):
    Path("scans/1.ply").rename("scans/renamed.ply")
    run("remove results.h5 3.ply")
    Path("scans/3.ply").rename("scans/1.ply")
    run(DETECT)
    assert manual() == {"0.ply": set(), "1.ply": set(), "2.ply": set(), "renamed.ply": {"prn"}}
    assert not asks_for_review("1.ply")


def add_comment(file):
    file.write_bytes(b"# saved again\n" + file.read_bytes())


def test_a_stated_scale_and_hints_outlive_all_but_a_changed_surface_without_review(scans):
    file = resave("scans/1.ply", ".obj")
    points = fastlm.detect(file).landmarks
    fastlm.write_landmarks({name: points[name] for name in ("prn", "ex_l", "ex_r")}, "hints/1.csv")
    run("detect scans/1.obj -o results.h5 --units 1.1 --hints hints")

    def check(line, path="results.h5", review=False):
        run(f"detect {file.as_posix()} -o {path} {line}")
        with open_results(path) as results:
            assert list(results) == [file.name] and results.source(file.name).hints
            assert (results[file.name].mm_per_unit, results[file.name].scale_source) == (1.1, "stated")
        assert asks_for_review(file.name, path) == review

    add_comment(file)
    check("")
    file = file.rename("scans/renamed.obj")
    check("--hints hints")
    whole = file.read_bytes()
    file.write_text("v 0 0 0\n")
    run("detect scans/renamed.obj -o results.h5", 1)
    file.write_bytes(whole)
    add_comment(file)
    check("")
    check("--method dense --carry results.h5", "dense.h5")
    thin(file)
    check("", review=True)
    Path("hints/1.csv").rename("hints/renamed.csv")
    check("--units 1.1 --hints hints")


def test_a_scale_stated_for_a_file_that_could_not_be_read_is_kept(scans):
    whole = Path("scans/1.ply").read_bytes()
    Path("scans/1.ply").write_bytes(whole[:1000])
    run("detect scans/1.ply -o results.h5 --units 1.1", 1)
    Path("scans/1.ply").write_bytes(whole)
    run("detect scans/1.ply -o results.h5")
    assert result("1.ply").mm_per_unit == 1.1 and not asks_for_review("1.ply")


def test_carrying_again_does_not_bring_back_what_was_undone(point):
    line = "detect scans/1.ply -o new.h5 --carry results.h5"
    run(line)
    run("correct new.h5 --undo 1.ply")
    run(line)
    assert manual("new.h5") == {"1.ply": set()}


def test_corrections_pass_through_a_landmark_set_that_lacks_them(point):
    assert "lacks them: prn" in run("detect scans/1.ply -o ibug.h5 --landmark-set ibug68 --carry results.h5").stderr
    run("detect scans/1.ply -o back.h5 --carry ibug.h5")
    assert manual("ibug.h5") == {"1.ply": set()} and manual("back.h5") == {"1.ply": {"prn"}}


def test_a_scan_that_is_renamed_in_a_run_that_is_killed_keeps_its_work(point, monkeypatch):
    Path("scans/1.ply").rename("scans/new.ply")
    with monkeypatch.context() as patch:
        patch.setattr("fastlm.batch.store.ResultsWriter.close", lambda writer: writer._held.close())
        run(DETECT)
    assert Path("results.h5.journal").exists()
    for _ in range(2):
        assert manual() == {"0.ply": set(), "2.ply": set(), "3.ply": set(), "new.ply": {"prn"}}
        run(DETECT)


def test_a_table_with_a_scan_and_its_copy_still_serves_when_they_have_become_one(done):
    shutil.copy("scans/1.ply", "scans/copy.ply")
    run(DETECT)
    run("export results.h5 -o table.csv")
    edit_table("table.csv", "copy.ply", "prn")
    Path("scans/copy.ply").unlink()
    run(DETECT)
    run("correct results.h5 table.csv")
    assert manual() == ONE


def test_a_carry_that_is_cut_short_is_finished_by_any_run(point):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect_many("scans", "new.h5", jobs=1, carry="results.h5", progress=interrupt)
    Path("scans/1.ply").rename("scans/new.ply")
    detect_many("scans", "new.h5", jobs=1)
    with open_results("new.h5") as results:
        assert list(results.work) == ["new.ply"] and results["new.ply"].manual == ("prn",)


def test_the_rows_of_an_erased_person_do_not_pass_to_whoever_has_the_name_now(done):
    """Both faces lie in one frame, as they do on one scanner."""
    scan, (first, second) = fastlm.read_scan("scans/2.ply"), (result(name).pose for name in ("1.ply", "2.ply"))
    pose = np.linalg.inv(first) @ (second + np.outer([5, 0, 0, 0], [0, 0, 0, 1]))
    save(Path("scans/new.ply"), scan.vertices @ pose[:3, :3].T + pose[:3, 3], scan.triangles)
    run(DETECT)
    run("export results.h5 -o table.csv")
    run("remove results.h5 1.ply")
    Path("scans/new.ply").replace("scans/1.ply")
    run(DETECT)
    edit_table("table.csv", "new.ply", "prn")
    assert "differ as those of another fit do" in run("correct results.h5 table.csv", 1).stderr
    assert manual() == ONE
