"""The files of fastlm 0.1.0, and results whose model is gone."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import fastlm
from fastlm import open_results
from fastlm.batch.store import ResultsWriter
from fastlm_schema import cohort
from fastlm_schema import results as schema
from fastlm_schema.field import TEXT, Field, check_format
from tests.batch.people import edit_table, manual, resave, result, run
from tests.batch.store.made_up import assert_same

FIXTURES = Path(__file__).parents[1] / "fixtures" / "results-1"
CORRECTED = {"a.ply": {"prn", "sn"}, "b.ply": set()}


@pytest.fixture(params=["corrected.h5", "interrupted.h5"])
def old(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "study"))
    return request.param


@pytest.fixture
def new_model(monkeypatch):
    """A release whose shipped model has another digest."""
    shipped = fastlm.load_model()
    tip = fastlm.Landmarks(["tip"], shipped.template.vertices[:1])
    sets = {**shipped.landmark_sets, "added": shipped.with_landmarks(tip).landmark_set()}
    changed = replace(shipped, landmark_sets=sets)
    monkeypatch.setattr("fastlm.batch.run.load_model", lambda path: fastlm.load_model(path) if path else changed)


def assert_whole(path, corrected=CORRECTED):
    assert manual(path) == corrected
    with open_results(path) as results, h5py.File(FIXTURES / "corrected.h5") as file:
        assert list(results.failures) == ["empty.obj"]
        for name, point in zip(file["corrections/landmark"].asstr(), file["corrections/point"], strict=True):
            np.testing.assert_array_equal(results.corrections["a.ply"].landmarks[name], point)
            np.testing.assert_allclose(results["a.ply"].landmarks[name], point)
        hints = file["scans/source/hints"].asstr()[1]
        assert {act.kind: act.value for act in results.work["b.ply"].acts[:2]} == {"units": "1.05", "hints": hints}
        assert results["b.ply"].mm_per_unit == 1.05 and results.source("b.ply").hints == hints


def test_they_open_whole_before_and_after_they_are_written_anew(old):
    for _ in range(2):
        assert_whole(old)
        with open_results(old) as results, h5py.File(FIXTURES / "corrected.h5") as file:
            for name in ("landmarks", "automatic", "uncertainty", "visibility", "dense_offsets", "observed", "pose"):
                np.testing.assert_array_equal(results.column(name), file["scans"][name])
            assert results["a.ply"].reasons == tuple(json.loads(file["scans/reasons"][0]))
        with ResultsWriter(old) as writer:
            writer.set_root("/elsewhere")
    with h5py.File(old) as file:
        assert file.attrs["format_version"] == schema.VERSION and len(file["corrections/id"]) == 2


def test_todays_entries_may_follow_those_of_an_old_journal(old):
    with ResultsWriter(old) as writer:
        writer.set_source("b.ply", writer.source("b.ply"))
        writer.set_work("a.ply", writer.work_on("a.ply").stating("units", "2.0"))
        assert_whole(old)
        with open_results(old) as during:
            assert during.work == writer.work


def test_the_cohort_file_is_as_declared():
    with h5py.File(FIXTURES / "cohort.h5") as file:
        check_format(file.attrs, cohort.FORMAT, cohort.VERSION)
        sizes = {}
        for name, field in cohort.ARRAYS.items():
            if field.since == 1:
                field.check(name, file[name], sizes)
        assert sizes["face"] == 3


def test_they_are_carried_and_their_old_exports_hold_no_edit(old):
    run(f"detect scans -o new.h5 --method dense --carry {old} -j 1", 1)
    for table in ("first.csv", "second.csv"):
        assert "0 refitted, 2 unchanged" in run(f"correct new.h5 {table}").stdout
    assert_whole("new.h5")
    edit_table("first.csv", "b.ply", "pg")
    run("correct new.h5 first.csv")
    assert_whole("new.h5", CORRECTED | {"b.ply": {"pg"}})


def test_their_work_follows_a_resave(old):
    with open_results(old) as results:
        if results.header.model_digest != fastlm.load_model().digest:
            run(f"detect scans -o new.h5 --carry {old} -j 1", 1)
            old = "new.h5"
    run(f"detect scans -o {old} -j 1", 1)
    for name in CORRECTED:
        resave(f"scans/{name}")
    run(f"detect scans -o {old} -j 1", 1)
    assert_whole(old)
    assert not any("changed" in reason for name in CORRECTED for reason in result(name, old).reasons)


def test_without_their_model_they_are_corrected_and_then_moved_by_the_command_that_detect_names(old, new_model):
    before, other = result("a.ply", old), result("b.ply", old)
    point = edit_table("second.csv", "a.ply", "pg", (0, 3, 0))
    assert "warped" in run(f"correct {old} second.csv").stdout
    after, expected = result("a.ply", old), CORRECTED | {"a.ply": {"prn", "sn", "pg"}}
    assert_whole(old, expected)
    assert_same(result("b.ply", old), other, tolerance=0)
    np.testing.assert_array_equal(after.landmarks["pg"], point)
    moves, gaps = (np.linalg.norm(d, axis=1) for d in (after.dense - before.dense, before.dense - point))
    assert moves[gaps.argmin()] > 2 and moves.max() < 3.1 and moves[gaps > 80].max() < 1e-3

    stored = Path(old).read_bytes()
    (refusal,) = run(f"detect scans -o {old}", 2).stderr.splitlines()
    assert Path(old).read_bytes() == stored
    run(refusal.partition("run: fastlm ")[2].replace("\\", "/") + " -j 1", 1)
    assert_whole(old.replace(".h5", "-2.h5"), expected)


def test_without_their_model_a_correction_is_checked_or_undone_and_a_scan_removed(old, new_model):
    edit_table("first.csv", "b.ply", "pg", (900, 0, 0))
    assert "off the head" in run(f"correct {old} first.csv", 1).stderr
    run(f"correct {old} --undo a.ply")
    run(f"remove {old} b.ply")
    with open_results(old) as results:
        assert list(results) == ["a.ply"] and not results.work
        assert results["a.ply"].landmarks == results.automatic("a.ply") and not results["a.ply"].manual


def test_a_new_field_takes_one_declaration(old, monkeypatch):
    version = schema.VERSION + 1
    monkeypatch.setattr(schema, "VERSION", version)
    monkeypatch.setitem(schema.SCANS, "score", Field("float32", ("scan", "landmark"), "new", version, 0.5))
    monkeypatch.setitem(schema.SCANS, "remark", Field(TEXT, ("scan",), "new", version, "none"))
    for _ in range(2):
        assert_whole(old)
        with ResultsWriter(old) as writer:
            np.testing.assert_array_equal(writer.column("score"), np.full((2, 89), 0.5))
            writer.set_root("/elsewhere")
    with h5py.File(old) as file:
        assert list(file["scans/remark"].asstr()) == ["none", "none"]
