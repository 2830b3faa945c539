import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import detect_many, open_results
from tests.batch.runs import assert_as_serial, command
from tests.batch.store.made_up import assert_same

IDS = ["0.ply", "1.ply", "2.ply", "3.ply"]


def read(path="results.h5", scan_id="1.ply"):
    with open_results(path) as results:
        return results[scan_id]


def export(path="edited/1.ply.mrk.json"):
    fastlm.write_landmarks(read().landmarks, path)
    return Path(path)


def drag(file, name, millimetres=4):
    """Move a point over the surface and save the file with fewer digits, as an editor does. Return the point."""
    result, document = read(), json.loads(file.read_text())
    goal = result.landmarks[name] + millimetres * result.pose[0, :3] / np.linalg.norm(result.pose[0, :3])
    place = result.dense[np.linalg.norm(result.dense - goal, axis=1).argmin()].round(3)
    for point in document["markups"][0]["controlPoints"]:
        if point["label"] == name:
            point |= {"position": place.tolist(), "positionStatus": "defined"}
        elif point["positionStatus"] == "defined":
            point["position"] = np.round(point["position"], 3).tolist()
    file.write_text(json.dumps(document))
    return place


@pytest.fixture
def corrected(done):
    """Where prn of 1.ply was moved to."""
    assert command("export results.h5 -o edited --format mrk.json").exit_code == 0
    place = drag(Path("edited/1.ply.mrk.json"), "prn")
    run = command("correct results.h5 edited")
    assert run.exit_code == 0 and "1.ply: moved: prn\n" in run.stdout and "1 refitted, 3 unchanged" in run.stdout
    return place


def test_a_round_trip_through_slicer(cohort, corrected):
    before, after = read(cohort / "results.h5"), read()
    assert after.manual == ("prn",)
    np.testing.assert_allclose(after.landmarks["prn"], corrected, atol=1e-3)
    barycentric = fastlm.load_model().landmark_set()
    misses = [
        np.linalg.norm(barycentric.on(fit.dense)[barycentric.names.index("prn")] - corrected) for fit in (before, after)
    ]
    assert misses[0] > 2.5 and misses[1] < 1
    with open_results("results.h5") as results:
        assert results.automatic("1.ply") == before.landmarks
        assert_same(results["0.ply"], read(cohort / "results.h5", "0.ply"), tolerance=0)


def test_corrections_survive_a_rerun_and_a_redoing(scans, corrected):
    before = read()
    assert detect_many(scans, "results.h5", jobs=1).processed == 0
    assert_same(read(), before, tolerance=0)
    assert detect_many(scans / "1.ply", "results.h5", units="mm").processed == 1
    assert read().manual == ("prn",)
    np.testing.assert_allclose(read().landmarks["prn"], corrected, atol=1e-3)


def test_only_what_a_person_moved_counts_however_old_the_export(corrected):
    drag(export("later/1.mrk.json"), "sn")
    assert "moved: sn\n" in command("correct results.h5 later").stdout
    for folder in ("edited", "later"):
        assert "0 refitted" in command(f"correct results.h5 {folder}").stdout
    assert set(read().manual) == {"prn", "sn"}


def test_undo(cohort, corrected):
    assert command("correct results.h5 --undo 1.ply").exit_code == 0
    assert_as_serial("results.h5", cohort, IDS)
    assert command("correct results.h5 --undo 1.ply").exit_code == 2


def test_carrying_to_another_model(scans, corrected):
    model = fastlm.load_model()
    barycentric = model.landmark_set()
    points = fastlm.Landmarks(barycentric.names, barycentric.on(model.template.vertices))
    model.with_landmarks(fastlm.Landmarks(["sn", "prn"], [points["sn"], points["prn"]])).save("model.h5")
    assert "another model" in command("detect scans -o results.h5 --model model.h5").stderr
    line = "detect scans/1.ply -o new.h5 --root . --model model.h5 --carry results.h5"
    assert ["(1 processed" in command(line).stdout for _ in range(2)] == [True, False]
    carried = read("new.h5", "scans/1.ply")
    assert carried.manual == ("prn",) and carried.landmarks.names == ("sn", "prn")
    np.testing.assert_allclose(carried.landmarks["prn"], corrected, atol=1e-3)
    assert command("correct new.h5 --undo scans/1.ply").exit_code == 0  # it finds the model by itself


def test_corrections_do_not_pass_to_a_changed_scan(scans, corrected):
    shutil.copy(scans / "2.ply", scans / "1.ply")
    drag(export(), "sn")
    assert "changed or moved since" in command("correct results.h5 edited").stderr
    for output, carry in (("new.h5", "results.h5"), ("results.h5", None)):
        assert detect_many(scans / "1.ply", output, carry=carry).review == ("1.ply",)
        assert read(output).manual == () and "corrections are not used" in read(output).reasons[-1]
        with open_results(output) as results:
            assert results.corrections["1.ply"].landmarks.names == ("prn",)


def test_landmarks_in_another_frame_are_refused(cohort, done):
    points = read().landmarks
    fastlm.write_landmarks(fastlm.Landmarks(points.names, points.points + 30 * read().pose[2, :3]), "1.csv")
    assert "mm from the scan" in command("correct results.h5 1.csv").stderr
    assert_as_serial(done, cohort, IDS)


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("1.csv", "prnn,1,2,3", "near matches: prn"),
        ("1.csv", "prn,900,0,0", "off the head"),
        ("9.csv", "prn,0,0,0", "no scan is named 9"),
    ],
)
def test_a_wrong_file_changes_nothing(cohort, done, name, row, cause):
    Path(name).write_text(f"landmark,x,y,z\n{row}\n")
    run = command(f"correct results.h5 {name}")
    assert run.exit_code == 1 and cause in run.stderr
    assert_as_serial(done, cohort, IDS)
    with open_results(done) as results:
        assert not results.corrections
