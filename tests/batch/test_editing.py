"""Single acts on one scan."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import BusyError, ConflictError, Editor, LandmarkError, ResultsError, detect_many, open_results
from fastlm.batch.store import ResultsWriter, appending, lock, write_results
from fastlm.batch.store.journal import journal_path
from fastlm.core.reasons import Reason
from fastlm.measuring import measure
from tests.batch.people import result, run, thin
from tests.batch.store.made_up import HEADER, assert_same, made_up

ONE = "0.ply"
SHIFT = np.array([1.5, 0.5, 0])


@pytest.fixture
def editor(done):
    with Editor(done, by="tester") as editor:
        yield editor


@pytest.fixture
def many(tmp_path):
    """Made-up results, of which the odd ones are to review."""
    write_results(tmp_path / "many.h5", {str(seed): made_up(seed) for seed in range(40)}, header=HEADER)
    return tmp_path / "many.h5"


def moved(editor, name="prn"):
    found = editor.view(ONE).result
    return found.landmarks[name] + SHIFT / found.mm_per_unit


def test_a_placed_point_gives_the_fit_that_detect_gives_and_is_stored_at_once(editor, scans):
    before, point = editor.view(ONE), moved(editor)
    preview = editor.preview(ONE, "prn", point)
    assert editor.view(ONE).version == before.version
    view = editor.place(ONE, "prn", point, seen=before.version)
    for found in (preview, view.result, result(ONE)):
        assert_same(found, fastlm.detect(scans / ONE, pinned={"prn": point}))
    assert view.placed.names == ("prn",) and detect_many(scans, "results.h5", jobs=1).processed == 0
    assert_same(editor.withdraw(ONE, "prn").result, before.result)


def test_restore_undoes_and_redoes_every_kind_of_act(editor):
    first = editor.view(ONE)
    hints = {name: first.result.landmarks[name] for name in ("ex_l", "ex_r", "prn")}
    views = [
        first,
        editor.place(ONE, "prn", moved(editor)),
        editor.hide(ONE, "prn"),
        editor.state_scale(ONE, 1.02 * first.result.mm_per_unit),
        editor.hint(ONE, hints),
        editor.exclude(ONE, "blurred"),
    ]
    assert views[3].result.scale_source == "stated" and views[4].hints.names == tuple(hints)
    for view in (*views[-2::-1], *views[1:]):
        again = editor.restore(ONE, view.work)
        assert_same(again.result, view.result)
        for name in ("decision", "placed", "hidden", "hints", "units"):
            assert getattr(again, name) == getattr(view, name)


def test_a_hidden_point_is_not_seen_or_measured_until_it_is_placed(editor, scans):
    def nose_height():
        table = measure(result(ONE))
        return table["nose_height"][0]

    assert nose_height() > 0
    point = moved(editor, "sn")
    editor.place(ONE, "sn", point)
    view = editor.hide(ONE, "sn")
    assert view.hidden == ("sn",) and view.result.visibility["sn"] == "covered" and view.result.manual == ()
    assert np.isnan(nose_height())
    thin(scans / ONE)
    detect_many(scans, "results.h5", jobs=1)
    assert np.isnan(nose_height()) and "outdated_hidden" in [reason.code for reason in result(ONE).reasons]
    view = editor.place(ONE, "sn", point)
    assert view.hidden == () and nose_height() > 0 and "outdated_hidden" not in [one.code for one in view.reasons]


def test_three_hints_rescue_a_failed_scan(editor, scans, monkeypatch):
    good = editor.view(ONE)
    with ResultsWriter("results.h5") as writer:
        writer.fail(ONE, Reason("no face found", "no_face"), good.source)
    assert editor.view(ONE).status == "failed" and editor.view(ONE).reasons[0].code == "no_face"
    view = editor.hint(ONE, {name: good.result.landmarks[name] for name in ("ex_l", "ex_r", "prn")})
    gaps = np.linalg.norm(view.result.landmarks.points - good.result.landmarks.points, axis=1)
    assert view.status != "failed" and np.median(gaps) * good.result.mm_per_unit < 2


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda editor: editor.place(ONE, "prm", [0, 0, 0]), "no landmark is named 'prm'"),
        (lambda editor: editor.place(ONE, "prn", [0, np.nan, 0]), "three finite numbers"),
        (lambda editor: editor.place(ONE, "prn", "left"), "three numbers"),
        (lambda editor: editor.place(ONE, "prn", [1e5, 2e5, 3e5]), "off the head"),
        (lambda editor: editor.hint(ONE, {"prn": [1, 2, 3]}), "three or more"),
        (lambda editor: editor.state_scale(ONE, -1), "positive number"),
        (lambda editor: editor.accept(ONE, "x" * 5000), "at most 2,000"),
        (lambda editor: editor.exclude("0.pl"), "near matches: 0.ply"),
    ],
)
def test_a_wrong_act_stores_nothing(editor, done, act, cause):
    with pytest.raises(fastlm.FastlmError, match=cause):
        act(editor)
    assert not journal_path(done).exists()


def test_a_scan_whose_file_has_changed_is_not_refitted(editor, scans):
    thin(scans / ONE)
    with pytest.raises(fastlm.ScanError, match="has changed or moved"):
        editor.place(ONE, "prn", moved(editor))


def test_without_the_model_points_are_warped_and_a_scale_is_refused(editor, monkeypatch):
    monkeypatch.setattr("fastlm.batch.editing.setup_of", lambda *_: None)
    point = moved(editor)
    np.testing.assert_array_equal(editor.place(ONE, "prn", point).result.landmarks["prn"], point)
    assert editor.hide(ONE, "sn").result.visibility["sn"] == "covered"
    assert editor.withdraw(ONE, "sn").result.visibility["sn"] == "seen"
    with pytest.raises(LandmarkError, match="off the head"):
        editor.place(ONE, "prn", [1e5, 2e5, 3e5])
    with pytest.raises(fastlm.ModelError, match="not at hand"):
        editor.state_scale(ONE, "cm")


def test_an_edit_from_a_stale_view_is_refused(editor, scans):
    stale, unrelated = editor.view(ONE), editor.view("1.ply")
    with Editor("results.h5") as other:
        other.place(ONE, "sn", moved(other, "sn"))
    for act in (editor.accept, lambda *given, **seen: editor.place(*given, "prn", moved(editor), **seen)):
        with pytest.raises(ConflictError):
            act(ONE, seen=stale.version)
    assert editor.place(ONE, "prn", moved(editor), seen=editor.view(ONE).version).placed.names == ("prn", "sn")
    assert editor.accept("1.ply", seen=unrelated.version).status == "ok"

    for change in (lambda: thin(scans / "2.ply"), lambda: (scans / "2.ply").rename(scans / "x.ply")):
        stale = editor.view("2.ply")
        change()
        detect_many(scans, "results.h5", jobs=1)
        with pytest.raises(ConflictError):
            editor.accept("2.ply", seen=stale.version)
    assert result(ONE).manual == ("prn", "sn")


def test_an_edit_that_lands_during_a_refit_is_kept(editor, monkeypatch):
    def refit_and_be_overtaken(*given):
        monkeypatch.undo()
        refitted = editor._refit(*given)
        fastlm.exclude(editor.path, ONE)
        return refitted

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(editor, "_refit", refit_and_be_overtaken)
        view = editor.place(ONE, "prn", moved(editor))
    assert view.status == "excluded" and view.result.manual == ("prn",)


def test_during_a_run_the_editor_reads_and_refuses_to_write(many, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0)
    with Editor(many) as editor:
        editor.accept("1")
        with ResultsWriter(many) as writer:
            writer.put("new", made_up(41))
            assert editor.view("new").status == "review"
            with pytest.raises(BusyError):
                editor.accept("3")
        editor.accept("new")
    with open_results(many) as results:
        assert set(results.decisions) == {"1", "new"}


def test_editors_and_merges_at_the_same_time_lose_nothing(many, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 60)

    def work(start):
        with Editor(many) as editor:
            for number in range(start, 40, 4):
                editor.exclude(str(number), f"note {number}")
                if number % 7 == 0:
                    editor.merge()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    with open_results(many) as results:
        assert {key: one.note for key, one in results.excluded.items()} == {str(n): f"note {n}" for n in range(40)}


def test_a_kill_loses_no_act_that_returned(many):
    program = (
        "import sys, fastlm; e = fastlm.Editor(sys.argv[1])\nfor n in range(40): print(e.exclude(str(n)).id)\ninput()"
    )
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-uc", program, many], text=True, **pipes) as process:
        acknowledged = {process.stdout.readline().strip() for _ in range(15)}
        process.kill()
    with open_results(many) as results:
        assert acknowledged <= set(results.excluded)


def test_an_act_that_is_cut_short_anywhere_leaves_no_half_of_itself(editor, done):
    before = editor.accept(ONE)
    start = journal_path(done).stat().st_size
    editor.place(ONE, "prn", moved(editor))
    whole = journal_path(done).read_bytes()
    shutil.copy(done, "cut.h5")
    for end in (*range(start, start + 12_000, 400), len(whole) - 1):
        Path("cut.h5.journal").write_bytes(whole[:end])
        with open_results("cut.h5") as results:
            assert results.work_on(ONE) == before.work and results[ONE].manual == ()


def test_a_large_file_is_not_rewritten_and_a_copy_without_its_journal_says_so(many, monkeypatch):
    monkeypatch.setattr(appending, "QUICK_MERGE_BYTES", 0)
    monkeypatch.chdir(many.parent)
    before = many.read_bytes()
    assert "fastlm merge many.h5" in run("exclude many.h5 1").stderr
    assert many.read_bytes().startswith(before) and result("1", many).status == "excluded"
    shutil.copy(many, "copy.h5")
    with pytest.raises(ResultsError, match=r"must lie beside it as copy\.h5\.journal"):
        open_results("copy.h5")
    run("merge copy.h5 --journal-lost")
    assert result("1", "copy.h5").status == "review"
    run("merge many.h5")
    assert not journal_path(many).exists() and result("1", shutil.copy(many, "copy.h5")).status == "excluded"
