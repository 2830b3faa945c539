import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastlm
from fastlm import ArgumentError, Landmarks, Scan, detect_many, open_results
from fastlm.batch.fingerprint import hash_textures, same_textures, stamp
from fastlm.batch.store import appending
from tests.batch.runs import assert_as_serial, command, multiply
from tests.batch.store.made_up import assert_same

IDS = ["0.ply", "1.ply", "2.ply", "3.ply"]


def test_the_file_holds_what_detect_gives_and_where_it_came_from(cohort):
    scan = cohort / "scans" / "1.ply"
    with open_results(cohort / "results.h5") as results:
        stored, direct, source = results["1.ply"], fastlm.detect(scan), results.source("1.ply")
        np.testing.assert_allclose(stored.landmarks.points, direct.landmarks.points, atol=0.01)
        np.testing.assert_allclose(stored.dense, direct.dense, atol=0.01)
        np.testing.assert_array_equal(stored.triangles, direct.triangles)
        assert (source.path, source.sha256) == (str(scan), hashlib.sha256(scan.read_bytes()).hexdigest())
        assert source.fastlm_version == fastlm.__version__
        assert (results.header.model_digest, results.header.root) == (fastlm.load_model().digest, str(scan.parent))


def test_a_large_file_is_not_rewritten_for_one_scan_until_its_journal_is_long(cohort, scans, monkeypatch):
    detect_many(["scans/0.ply", "scans/1.ply"], "results.h5", jobs=1)
    before = Path("results.h5").read_bytes()
    monkeypatch.setattr(appending, "QUICK_MERGE_BYTES", 0)
    monkeypatch.setattr(appending, "JOURNAL_SHARE", 150_000 / len(before))  # one result and a half
    assert "fastlm merge results.h5" in command("detect scans/2.ply -o results.h5").stderr
    assert Path("results.h5").read_bytes().startswith(before)
    assert_as_serial("results.h5", cohort, IDS[:3])
    assert detect_many("scans", "results.h5", jobs=1).processed == 1
    assert not Path("results.h5.journal").exists()
    assert_as_serial("results.h5", cohort, IDS)


def test_a_script_with_no_guard_runs_in_parallel_silently_and_loads_no_kernels_itself(cohort, scans):
    Path("script.py").write_text(
        "import os, sys, fastlm\n"
        "before = dict(os.environ)\n"
        "print(fastlm.detect_many('scans', 'results.h5', jobs=2).processed, os.environ == before)\n"
        "print('fastlm.detection.pipeline' in sys.modules)\n"
    )
    run = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (run.stdout.split(), run.stderr) == (["4", "True", "False"], "")
    assert_as_serial("results.h5", cohort, IDS)


def test_threads_give_the_same_numbers(cohort, scans):
    ids = multiply(scans, 2)
    with ThreadPoolExecutor(4) as threads:
        detect_many(scans, "results.h5", executor=threads)
    assert_as_serial("results.h5", cohort, ids)


def test_a_mixed_folder(cohort, scans):
    for folder, source in (("a", "0.ply"), ("b", "1.ply")):
        (scans / folder).mkdir()
        (scans / source).rename(scans / folder / "face.ply")
    shutil.copy(scans / "2.ply", scans / "b" / "again.ply")
    (scans / "a" / "cut.ply").write_bytes((scans / "3.ply").read_bytes()[:30_000])
    (scans / "empty.obj").touch()
    x, y = np.mgrid[:60, :60].reshape(2, -1) * 3.0
    fastlm.write_scan(Scan(np.column_stack([x, y, 0 * x])), scans / "wall.ply")
    for again in (False, True):
        run = command("detect scans -o results.h5 -j 1")
        assert run.exit_code == 1 and "3 failed" in run.stdout and "Next: fastlm review results.h5" in run.stdout
        assert ("--retry" in run.stdout) == again and f"({0 if again else 8} processed" in run.stdout
        with open_results("results.h5") as results, open_results(cohort / "results.h5") as serial:
            assert list(results) == ["2.ply", "3.ply", "a/face.ply", "b/again.ply", "b/face.ply"]
            assert_same(results["b/face.ply"], serial["1.ply"])
            assert list(results.failures) == ["a/cut.ply", "empty.obj", "wall.ply"]
            for (name, message), cause in zip(results.failures.items(), ("cut", "empty", "face"), strict=True):
                assert cause in message.removeprefix(str(scans / name)) and run.stderr.count(message) == 1
        assert "the same scan under several ids: 2.ply, b/again.ply" in run.stderr
    assert "(3 processed" in command("detect scans -o results.h5 -j 1 --retry").stdout


def test_a_rerun_with_nothing_new_writes_nothing(done):
    before = done.stat().st_mtime_ns
    run = command("detect scans -o results.h5")
    assert run.exit_code == 0 and "4 done before" in run.stdout and done.stat().st_mtime_ns == before


def test_a_rerun_does_what_is_new_or_changed(cohort, scans, done):
    os.utime(scans / "0.ply")
    old = (scans / "1.ply").stat()
    content = bytearray((scans / "1.ply").read_bytes())
    content[content.index(b"end_header\n") + 11] ^= 1
    (scans / "1.ply").write_bytes(content)
    os.utime(scans / "1.ply", ns=(old.st_atime_ns, old.st_mtime_ns))  # the same size and time, other contents
    shutil.copy(scans / "2.ply", scans / "new.ply")
    assert detect_many(scans, done, jobs=1).processed == 2
    with open_results(done) as results:
        assert results.source("1.ply").sha256 == hashlib.sha256(content).hexdigest() and "new.ply" in results


def test_units_and_hints_are_changes_and_stay_until_restated(scans, done):
    def processed(paths=scans, **options):
        return detect_many(paths, done, jobs=1, **options).processed

    assert [processed(scans / "0.ply", units=units) for units in ("mm", 1, None)] == [1, 0, 0]
    with open_results(done) as results:
        assert [results[name].scale_source for name in IDS[:2]] == ["stated", "guessed"]
        points = results["1.ply"].landmarks
    for shift, expected in ((1, 1), (1, 0), (2, 1)):
        fastlm.write_landmarks({name: points[name] + shift for name in ("prn", "ex_l", "ex_r")}, "hints/1.csv")
        assert processed(hints="hints") == expected
    assert processed() == 0
    Path("hints/1.csv").rename("hints/typo.csv")
    run = command("detect scans -o results.h5 --hints hints")
    assert "(0 processed" in run.stdout and "no scan is named typo" in run.stderr
    Path("hints/typo.csv").unlink()
    assert processed(hints="hints") == 1


def test_a_changed_texture_shows(tmp_path):
    scan, image = tmp_path / "face.obj", tmp_path / "face.jpg"
    scan.write_text("v")
    image.write_text("old")
    textures = hash_textures(scan, [image])
    before = stamp(scan, textures)
    assert same_textures(scan, textures)
    image.write_text("newer")
    assert stamp(scan, textures) != before and not same_textures(scan, textures)


def test_a_scan_that_is_out_of_reach_keeps_its_result(cohort, scans, done):
    (scans / "0.ply").unlink()
    assert list(detect_many([scans / name for name in IDS], done, jobs=1).failures) == ["0.ply"]
    assert_as_serial(done, cohort, IDS)


def test_the_root_is_remembered_and_may_move(cohort, scans, done):
    (scans / "late").mkdir()
    shutil.copy(scans / "0.ply", scans / "late")
    assert detect_many(scans / "late", done).processed == 1
    moved = scans.rename("elsewhere")
    assert detect_many(moved, done, jobs=1).processed == 0
    assert_as_serial(done, cohort, [*IDS, "late/0.ply"])
    with open_results(done) as results:
        assert results.source("0.ply").path == str(moved.absolute() / "0.ply")


@pytest.mark.parametrize("first_is_gone", [False, True])
def test_another_cohort_with_the_same_names_is_refused(scans, done, first_is_gone):
    Path("other").mkdir()
    shutil.copy(scans / "1.ply", "other/0.ply")
    if first_is_gone:
        shutil.rmtree(scans)
    before = done.read_bytes()
    with pytest.raises(ArgumentError, match=r"would take the id 0\.ply"):
        detect_many("other", done)
    assert done.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method dense", "made with another method"),
        ("--method magic", "no method 'magic'"),
        ("--units furlong", "units must be"),
        ("--root .", "would make that scans/0.ply"),
        ("--hints typo", "no such file or folder"),
    ],
)
def test_a_wrong_call_changes_nothing(done, options, cause):
    before = done.read_bytes()
    run = command(f"detect scans -o results.h5 {options}")
    assert run.exit_code == 2 and cause in run.stderr and done.read_bytes() == before


def test_the_output_cannot_be_a_scan(scans):
    before = (scans / "0.ply").read_bytes()
    assert "not a fastlm results file" in command("detect scans -o scans/0.ply").stderr
    assert (scans / "0.ply").read_bytes() == before


def test_a_mapping_of_paths_and_arrays(cohort, scans):
    scan = fastlm.read_scan(scans / "1.ply")
    given = {"0.ply": "scans/0.ply", "1.ply": scan}
    assert [detect_many(given, "results.h5", jobs=1).processed for _ in range(2)] == [2, 0]
    assert_as_serial("results.h5", cohort, IDS[:2])
    assert detect_many(given | {"1.ply": Scan(scan.vertices + 1, scan.triangles)}, "results.h5").processed == 1
    with pytest.raises(ArgumentError, match="hints must be"):
        detect_many(given, "results.h5", hints={"prn": (0, 0, 0)})
    assert "no scan has the id x" in detect_many(given, "results.h5", hints={"x": Landmarks([], [])}).warnings[0]


def test_pictures_are_drawn_when_missing_or_stale_and_never_over_a_users_file(scans, done):
    Path("pictures").mkdir()
    Image.new("RGB", (2, 2)).save("pictures/1.ply.png")
    line = "detect scans/0.ply scans/1.ply -o results.h5 -j 1 --pictures pictures"
    run = command(line)
    assert run.exit_code == 1 and "1.ply.png: it exists, and is not an unedited output" in run.stderr
    with Image.open("pictures/0.ply.png") as ours, Image.open("pictures/1.ply.png") as theirs:
        assert np.asarray(ours).std() > 10 and theirs.size == (2, 2)
    drawn = Path("pictures/0.ply.png").stat().st_mtime_ns
    command(line)
    assert Path("pictures/0.ply.png").stat().st_mtime_ns == drawn
    shutil.copy(scans / "2.ply", scans / "0.ply")
    command(line)
    assert Path("pictures/0.ply.png").stat().st_mtime_ns != drawn
