"""Accepting and excluding, and the choice of scans that follows."""

import csv
import pickle
import shutil
import zlib
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pytest

import fastlm
from fastlm import detect_many, open_results
from fastlm.batch.choosing import choose_scans
from fastlm.batch.store import ResultsWriter
from fastlm.batch.store.migration import failure_of_version_1, reason_of_version_1
from fastlm.cohort import align_results
from fastlm.core.reasons import TITLES, Reason
from tests.batch.people import result, run, thin

DOUBT = Reason("the face is uncertain around gn", "uncertain_landmarks", ["gn"])
NOTE = "Zoë's <b>beard</b>, =1+1"


def rewrite(scan_id, **changes):
    with ResultsWriter("results.h5") as writer:
        writer.put(scan_id, replace(writer[scan_id], **changes), writer.source(scan_id))


@pytest.fixture
def study(done):
    """0.ply and 1.ply are to review, and the other two are ok."""
    for number in range(4):
        rewrite(f"{number}.ply", reasons=(DOUBT,) * (number < 2))
    return done


def scans_in(table):
    with open(table, newline="", encoding="utf-8-sig") as file:
        return sorted({row["scan"] for row in csv.DictReader(file)})


def test_a_reason_keeps_its_code_in_the_file_and_in_a_pickle(study, scans):
    for (reason,) in (result("0.ply").reasons, pickle.loads(pickle.dumps(result("0.ply"))).reasons):
        assert (reason, reason.code, reason.landmarks) == (DOUBT, "uncertain_landmarks", ("gn",))
    (scans / "empty.obj").touch()
    assert detect_many(scans, study, jobs=1).failures["empty.obj"].code == "unreadable"


def test_the_sentences_of_format_1_get_their_codes():
    named = reason_of_version_1("the face is uncertain around go_l, t_l, although the scan has surface there")
    assert (named.code, named.landmarks) == ("uncertain_landmarks", ("go_l", "t_l"))
    assert reason_of_version_1("only 20% of the face is seen").code == "little_seen"
    assert failure_of_version_1("a.ply: no face found; if it has one, give rough points as hints").code == "no_face"
    with open_results(Path(__file__).parents[1] / "fixtures/results-1/corrected.h5") as old:
        assert old.failures["empty.obj"].code == "unreadable"
        assert {reason.code for found in old.values() for reason in found.reasons} <= set(TITLES) - {"other"}


def test_a_decision_has_its_note_who_and_when_and_can_be_undone(study):
    run(["accept", "results.h5", "0.ply", "--note", NOTE, "--by", "tester"])
    found = result("0.ply")
    assert (found.status, found.reasons, found.decision.note, found.decision.by) == ("ok", (DOUBT,), NOTE, "tester")
    assert abs((datetime.now(UTC) - datetime.fromisoformat(found.decision.at)).days) <= 1
    assert f"had been accepted: {NOTE}" in run("exclude results.h5 0.ply 2.ply").stdout
    with h5py.File(study) as file:
        assert list(file["scans/status"].asstr()) == ["excluded", "review", "excluded", "ok"]
    assert "is not accepted" in run("accept results.h5 0.ply --undo", 2).stderr
    run("exclude results.h5 0.ply --undo")
    assert (result("0.ply").status, result("0.ply").decision) == ("review", None)


def test_one_wrong_id_stores_nothing(study, scans):
    (scans / "empty.obj").touch()
    detect_many(scans, study, jobs=1)
    assert "near matches" in run("exclude results.h5 0.ply 1.pl", 2).stderr
    assert "no result to accept" in run("accept results.h5 0.ply empty.obj", 2).stderr
    assert result("0.ply").decision is None


def test_every_output_chooses_the_same_scans(study):
    fastlm.accept(study, "0.ply")
    fastlm.exclude(study, ["3.ply"])
    for option, wanted in (("", ["0.ply", "1.ply", "2.ply"]), ("--only-ok", ["0.ply", "2.ply"])):
        for line, table in (
            ("export results.h5 -o long.csv", "long.csv"),
            ("export results.h5 -o aligned.csv --aligned", "aligned.csv"),
            ("measure results.h5 -o measures.csv -j 1", "measures.csv"),
            ("cohort results.h5 -o cohort --no-maps --landmarks", "cohort/faces.csv"),
        ):
            assert "because they are excluded: 3.ply" in run(f"{line} {option}").output
            assert scans_in(table) == wanted
    with open_results(study) as results:
        assert align_results(results).ids == align_results(dict(results)).ids == ("0.ply", "1.ply", "2.ply")
        assert fastlm.measuring.measure(results, only_ok=True, jobs=1).ids == ("0.ply", "2.ply")
        fastlm.export_results(results, "points.npz", only_ok=True)
        with np.load("points.npz") as arrays:
            np.testing.assert_array_equal(arrays["points"][1], results["2.ply"].landmarks.points)
        with pytest.raises(fastlm.ResultsError, match="no scan is left"):
            choose_scans(results, ["1.ply", "3.ply"], only_ok=True)


def test_a_folder_of_exports_loses_the_file_of_an_excluded_scan_unless_it_was_edited(study):
    run("export results.h5 -o marks --format fcsv")
    first, second, *rest = sorted(Path("marks").glob("*.fcsv"))
    second.write_bytes(second.read_bytes().replace(b"prn", b"tip"))
    fastlm.exclude(study, ["0.ply", "1.ply"])
    assert second.name in run("export results.h5 -o marks --format fcsv --overwrite").stderr
    assert not first.exists() and sorted(Path("marks").glob("*.fcsv")) == [second, *rest]


def test_excluded_scans_are_listed_apart_and_fail_no_run(study, scans):
    (scans / "empty.obj").touch()
    run("detect scans -o results.h5 -j 1", 1)
    run("exclude results.h5 empty.obj 0.ply")
    said = run("detect scans -o results.h5 -j 1 --retry").output
    assert "2 ok, 1 to review, 0 failed, 2 excluded" in said and "Excluded: 0.ply, empty.obj" in said


def test_an_acceptance_answers_only_the_doubts_that_were_seen_where_the_face_then_lay(study):
    fastlm.accept(study, "0.ply")
    pose = result("0.ply").pose
    shifted = [pose + np.outer([mm, 0, 0, 0], [0, 0, 0, 1]) for mm in (1, 20)]
    for changes, status in (
        ({"reasons": (DOUBT,), "pose": shifted[0]}, "ok"),
        ({"reasons": (DOUBT,), "pose": shifted[1]}, "review"),
        ({"reasons": (), "pose": shifted[1]}, "ok"),
        ({"reasons": (DOUBT, Reason("too large", "stated_unit")), "pose": pose}, "review"),
    ):
        rewrite("0.ply", **changes)
        found = result("0.ply")
        assert found.status == status and found.decision.outdated == (status == "review")
    assert found.reasons[-1].code == "outdated_decision"


def test_on_a_changed_surface_an_acceptance_asks_again_and_an_exclusion_holds(study, scans):
    fastlm.accept(study, "2.ply", note=NOTE)
    fastlm.exclude(study, "3.ply")
    thin(scans / "2.ply")
    thin(scans / "3.ply")
    summary = detect_many(scans, study, jobs=1)
    assert "2.ply" in summary.review and summary.excluded == ("3.ply",) and "stays excluded" in summary.warnings[0]
    fastlm.accept(study, "2.ply")
    assert result("2.ply").status == "ok" and result("2.ply").decision.note == NOTE


def test_a_second_carry_brings_back_nothing_that_was_undone(study, scans):
    fastlm.exclude(study, ["0.ply", "1.ply"])
    detect_many(scans, "new.h5", jobs=1, carry=study)
    fastlm.exclude("new.h5", "0.ply", undo=True)
    assert detect_many(scans, "new.h5", jobs=1, carry=study).excluded == ("1.ply",)


def test_the_exclusion_of_a_duplicate_never_passes_to_its_twin(study, scans):
    shutil.copy(scans / "2.ply", scans / "copy.ply")
    detect_many(scans, study, jobs=1)
    fastlm.exclude(study, "copy.ply")
    (scans / "moved").mkdir()
    for name in ("2.ply", "copy.ply"):
        (scans / name).rename(scans / "moved" / name)
    assert detect_many(scans, study, jobs=1).excluded == ("moved/copy.ply",)
    (scans / "moved/copy.ply").unlink()
    assert detect_many(scans, "new.h5", jobs=1, carry=study).excluded == ()
    assert detect_many(scans, study, jobs=1).excluded == ()


def test_remove_erases_notes_and_decisions_while_an_editor_is_open(study):
    def holds(words):
        """In any file of the folder, or in any compressed chunk of the results."""
        contents = [file.read_bytes() for file in Path().iterdir() if file.is_file()]
        data = study.read_bytes()
        for start in np.flatnonzero(np.frombuffer(data, np.uint8) == 0x78):  # where a zlib stream may begin
            with suppress(zlib.error):
                contents.append(zlib.decompressobj().decompress(data[start : start + 70_000]))
        return [word for word in words if any(word.encode() in content for content in contents)]

    words = ["merged secret", "journal secret", "tester"]
    fastlm.accept(study, "0.ply", note=words[0], by=words[2])
    with fastlm.Editor(study, by=words[2]) as editor:
        editor.exclude("0.ply", words[1])
        assert holds(words) == words
        run("remove results.h5 0.ply")
        with pytest.raises(fastlm.ResultsError, match="no scan has the id"):
            editor.accept("0.ply")
    assert holds(words) == []
