import csv
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import fastlm
from fastlm.change.drawing import section
from fastlm.cli import main
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.simulation import draw_head
from fastlm.simulation.head import bulged

UNTOUCHED = "n", "prn", "sn", "en_l", "ex_r", "chk_l", "al_r"


def enclosed(mesh):
    a, b, c = mesh.vertices.astype(float)[mesh.triangles.T]
    return np.einsum("ij,ij->", a, np.cross(b, c)) / 6000


def run(*words):
    return CliRunner().invoke(main, ["compare", *map(str, words)], catch_exceptions=False)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def change(before, after):
    return fastlm.compare(before.scan, after.scan, units="mm")


def test_an_advanced_chin_is_measured_and_nothing_else_moves(change, before, after):
    forwards = (change.before.pose @ np.linalg.inv(before.pose))[:3, 2]
    assert np.linalg.norm(change.movement["pg"] - 6 * forwards / np.linalg.norm(forwards)) < 0.3
    assert max(np.linalg.norm(change.movement[name]) for name in UNTOUCHED) < 0.2
    assert change.movement_noise["pg"] < 1
    assert change.status == "ok"
    truth = np.linalg.inv(before.pose) @ after.pose
    assert np.abs(move(change.pose, after.dense) - move(truth, after.dense)).max() < 0.2
    assert np.nanmax(change.distance) == pytest.approx(6, abs=0.7)
    assert np.isnan(change.distance[~change.before.observed]).all()
    assert change.volume("chin") > 5
    assert change.volume("forehead") == 0


def test_unchanged_skin_has_the_same_points_on_both(change):
    apart = np.linalg.norm(move(change.pose, change.after.dense) - change.before.dense, axis=1)
    assert np.median(apart[change.stable]) < 0.05
    measures = change.measures()
    assert max(abs(one.change) / one.noise for one in measures.values() if not one.reason) > 3
    assert all(abs(one.change) < one.noise for name, one in measures.items() if "canthal" in name and not one.reason)


def test_a_named_region_is_the_one_that_stays(before, after):
    change = fastlm.compare(before.scan, after.scan, units="mm", stable=["forehead", "nose"])
    assert change.movement["pg"][2] == pytest.approx(6, abs=0.5)
    assert move(change.before.pose, change.before.dense)[change.stable, 1].min() > -25
    with pytest.raises(fastlm.ArgumentError, match="no region is named 'scalp'"):
        fastlm.compare(before.scan, after.scan, stable="scalp")
    with pytest.raises(fastlm.ComparisonError, match="no stable region"):
        fastlm.compare(before.scan, after.scan, stable=np.arange(len(change.distance)) < 9)


@pytest.mark.parametrize(("place", "shift"), [("chk_l", [1.5, 0, 2]), ("m", [0, 0, -2.5])])
def test_a_volume_is_that_by_which_the_head_has_grown(head, before, scan_of, place, shift):
    altered = bulged(head, head.landmarks[place] - [0, 12, 0], 9, np.array(shift))
    change = fastlm.compare(before.scan, scan_of(altered, 4).scan, units="mm")
    face = [Mesh.of(one.dense, change.before.triangles) for one in (head, altered)]
    assert change.volume() == pytest.approx((enclosed(face[1]) - enclosed(face[0])) * head.size**3, rel=0.15)
    assert np.linalg.norm(change.movement["pg"]) < 0.2


def test_no_change_is_within_the_stated_noise_in_any_unit_and_for_a_cloud(head, before, scan_of):
    cloud = fastlm.Scan(scan_of(head, 5).scan.vertices / 1000)
    change = fastlm.compare(before.scan, cloud, units=("mm", "m"))
    assert abs(change.volume()) < 0.1
    assert all(np.linalg.norm(vector) < change.movement_noise[name] for name, vector in change.movement.items())
    assert np.linalg.norm(change.pose[0, :3]) == pytest.approx(1000)


@pytest.mark.parametrize("factor", [1.012, 1.08, 0.037])
def test_scales_that_disagree_are_refused(head, before, scan_of, factor):
    scan = scan_of(head, 5).scan
    with pytest.raises(fastlm.ComparisonError, match="--units"):
        fastlm.compare(before.scan, fastlm.Scan(scan.vertices * factor, scan.triangles))


def test_a_stated_scale_is_never_changed(head, before, scan_of):
    change = fastlm.compare(before.scan, scan_of(replace(head, size=1.015 * head.size), 5).scan, units="mm")
    assert np.linalg.det(change.pose) == pytest.approx(1)
    assert change.reasons[0].code == "changed_size"


def test_another_person_and_another_expression_ask_for_review(before, scan_of, sequence):
    other = scan_of(draw_head(fastlm.load_model(), np.random.default_rng(8)), 2)
    assert "another_person" in [reason.code for reason in fastlm.compare(before.scan, other.scan, units="mm").reasons]
    smiling = fastlm.compare(sequence[0][0], sequence[6][0], units="mm")
    assert "changed_expression" in [reason.code for reason in smiling.reasons]


def test_two_halves_share_too_little(before):
    scan, x = before.scan, move(before.pose, before.scan.vertices)[:, 0]
    halves = [
        fastlm.Scan(scan.vertices, scan.triangles[(side * x > -14)[scan.triangles].all(axis=1)]) for side in (1, -1)
    ]
    with pytest.raises(fastlm.ComparisonError, match="too little shared surface"):
        fastlm.compare(*halves, units="mm")


def test_a_section_of_a_tetrahedron():
    mesh = Mesh.of([[0, 0, 0], [2, 0, 0], [0, 2, 0], [0, 0, 2]], [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])
    assert sorted(np.linalg.norm(np.diff(section(mesh, 2, 1.0), axis=1), axis=2).ravel()) == pytest.approx(
        [1, 1, 2**0.5]
    )


@pytest.fixture
def folder(tmp_path, before, after):
    fastlm.write_scan(before.scan, tmp_path / "scans" / "a&b.ply")
    fastlm.write_scan(after.scan, tmp_path / "scans" / "later.ply")
    return tmp_path / "scans"


def test_the_command_writes_a_page_a_table_and_the_moved_scan(folder, tmp_path, after, change):
    out, scans = tmp_path / "out", (folder / "a&b.ply", folder / "later.ply")
    assert run(*scans, "-o", out, "--units", "mm").exit_code == 0
    page = (out / "index.html").read_text("utf-8")
    assert "a&amp;b.ply" in page
    assert page.count("data:image/png") == 3
    pg = next(row for row in rows(out / "change.csv") if row["name"] == "pg")
    assert (float(pg["change"]), pg["exceeds_noise"]) == (pytest.approx(6, abs=0.3), "1")
    moved = move(np.loadtxt(out / "transform.txt"), after.scan.vertices)
    assert np.allclose(fastlm.read_scan(out / "after-on-before.ply").vertices, moved, atol=1e-3)
    assert np.allclose(moved, move(change.pose, after.scan.vertices), atol=0.1)
    (out / "change.csv").write_text("my notes")
    assert run(*scans, "-o", out).exit_code == 2
    assert (out / "change.csv").read_text() == "my notes"
    assert run(scans[0], "-o", out).exit_code == 2


def test_a_study_uses_corrections_and_a_bad_row_costs_only_itself(folder, tmp_path):
    results, sheet = tmp_path / "results.h5", tmp_path / "pairs.csv"
    fastlm.detect_many(folder, results, jobs=1, units="mm")
    with fastlm.Editor(results) as editor:
        found = editor.view("later.ply").result
        editor.place("later.ply", "n", found.landmarks["n"] + 4 * found.pose[1, :3])
    sheet.write_text("Jaw study\n\nPatient;After;Before\n=P1;LATER;a&b\nP2;missing;a&b\n")
    done = run(results, "--pairs", sheet, "-o", tmp_path / "out", "-j", 1)
    assert done.exit_code == 1
    table = rows(tmp_path / "out" / "changes.csv")
    marks = {row["name"]: row for row in table if row["kind"] == "landmark"}
    assert float(marks["pg"]["z"]) == pytest.approx(6, abs=0.4)
    assert float(marks["n"]["y"]) == pytest.approx(4, abs=1.2)
    assert marks["pg"]["Patient"] == "'=P1"
    assert (table[-1]["status"], "fits no scan" in table[-1]["reason"]) == ("failed", True)
    fastlm.exclude(results, ["later.ply"])
    run(results, "--pairs", sheet, "-o", tmp_path / "out", "-j", 1)
    assert [row["status"] for row in rows(tmp_path / "out" / "changes.csv")] == ["excluded", "failed"]
    sheet.write_text("a,b\nlater,a&b\n")
    assert "one column before and one after" in run(results, "--pairs", sheet, "-o", tmp_path / "out").output


@pytest.mark.parametrize("sign", [1, -1], ids=["rising", "going down"])
def test_a_swelling_that_detection_takes_for_a_hand_is_measured_and_asks_for_review(head, before, scan_of, sign):
    marks = head.landmarks
    altered = bulged(head, (marks["chk_l"] + marks["ch_l"] + marks["go_l"]) / 3 + [9, 0, 9], 15, np.array([11, 0, 8]))
    change = fastlm.compare(*(before.scan, scan_of(altered, 4).scan)[::sign], units="mm")
    face = [Mesh.of(one.dense, change.before.triangles) for one in (head, altered)]
    assert sign * change.volume() == pytest.approx((enclosed(face[1]) - enclosed(face[0])) * head.size**3, rel=0.07)
    assert "covered_change" in [reason.code for reason in change.reasons]


def test_a_change_that_runs_into_a_hole_asks_for_review(head, before, scan_of):
    place = head.landmarks["chk_l"] - [0, 12, 0]
    later = scan_of(bulged(head, place, 12, np.array([2, 0, 2.5])), 4)
    away = np.linalg.norm(move(later.pose, later.scan.vertices) - place, axis=1) > 13
    holed = fastlm.Scan(later.scan.vertices, later.scan.triangles[away[later.scan.triangles].all(axis=1)])
    assert [reason.code for reason in fastlm.compare(before.scan, holed, units="mm").reasons] == ["unseen_change"]
