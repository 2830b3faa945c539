import csv
from dataclasses import replace

import numpy as np
import pytest

import fastlm
from fastlm.evaluation import evaluate, validate
from fastlm.evaluation.agreement import icc, limits_of_agreement
from fastlm.geometry.transforms import move
from tests.reference.true_results import any_pose, face, hidden, result_of, run, stored

NAMES = ("n", "sn", "al_l", "al_r")


def test_icc_is_that_of_shrout_and_fleisss_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7], [np.nan, 1, 1, 1]]
    assert icc(np.array(ratings)) == pytest.approx((0.29, 0.019, 0.76), abs=0.002)
    assert np.isnan(icc(np.array(ratings[:2], float))).all() and np.isnan(icc(np.ones((5, 2)))).all()


def test_intervals_hold_the_truth_19_times_in_20():
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        ratings = rng.normal(0, 2, (25, 1)) + rng.normal(0, 1, (25, 2))
        agreement, limits = icc(ratings), limits_of_agreement(ratings[:, 0] - ratings[:, 1] + 3)
        near = abs(limits.upper_limit - (3 + 1.96 * 2**0.5)) < limits.limit_margin
        held.append([agreement.icc_low < 0.8 < agreement.icc_high, limits.bias_low < 3 < limits.bias_high, near])
    np.testing.assert_allclose(np.mean(held, axis=0), 0.95, atol=0.025)


def rated(tmp_path, **raters):
    """Results in metres and any pose, and for each rater a folder of labels, moved by `shift(scan, name)` mm."""
    poses = {f"s{n}": any_pose(n, 1000) for n in range(6)}
    results = {
        one: result_of(face(int(one[1])), pose, mm_per_unit=1000.0, scale_source="stated")
        for one, pose in poses.items()
    }
    for rater, shift in raters.items():
        (tmp_path / rater).mkdir()
        for n, (one, pose) in enumerate(poses.items()):
            points = [move(pose, results[one].landmarks[name]) + shift(n, name) for name in NAMES]
            labels = fastlm.Landmarks(NAMES, move(np.linalg.inv(pose), np.array(points)))
            fastlm.write_landmarks(labels, tmp_path / rater / f"{one}.csv")
    results["s5"] = hidden(results["s5"], al_l="covered")
    results["s4"] = replace(results["s4"], scale_source="guessed")
    return stored(tmp_path / "results.h5", results), results


def test_bias_is_signed_along_the_faces_own_axes_and_measures_get_limits(tmp_path):
    path, _ = rated(tmp_path, ann=lambda n, name: {"n": [0, 2, 0], "al_l": [n, 0, 0]}.get(name, [0, 0, 0]))
    with fastlm.open_results(path) as opened:
        found = validate(evaluate(opened, tmp_path / "ann"))
    rows, measures = {row["landmark"]: row for row in found.landmarks}, {row["measure"]: row for row in found.measures}
    assert [rows["n"][f"bias_{axis}"] for axis in "xyz"] == pytest.approx([0, -2, 0], abs=1e-3)
    assert rows["al_l"]["bias_x"] == pytest.approx(-2.5, abs=1e-3) and rows["sn"]["icc_y"] == pytest.approx(1)
    assert set(measures) == {"nose_width", "nose_height", "nasal_index"} and not found.raters
    width, spread = measures["nose_width"], np.std(range(5), ddof=1)  # the sixth is covered
    expected = 5, -2, -2 - 1.96 * spread, -2 + 1.96 * spread
    assert (width["n"], width["bias"], width["lower_limit"], width["upper_limit"]) == pytest.approx(expected, abs=0.03)
    assert width["scale_source"] == "guessed" and width["icc"] < 0.9


def test_fastlm_stands_beside_each_rater_and_against_their_mean(tmp_path):
    path, _ = rated(
        tmp_path, ann=lambda n, name: [0, 3, 4], bo=lambda n, name: [0, -3, 4] if n or name != "n" else np.nan
    )
    raters = "--rater", tmp_path / "ann", "--rater", tmp_path / "bo"
    said = run("evaluate", path, *raters, "--tables", tmp_path / "paper", "-o", tmp_path / "errors.csv")

    def table(name):
        return list(csv.DictReader((tmp_path / name).read_text("utf-8").splitlines()))

    pairs = {(row["first"], row["second"]): (int(row["n"]), float(row["mean_mm"])) for row in table("paper/raters.csv")}
    five, six = pytest.approx((23, 5), abs=1e-3), pytest.approx((23, 6), abs=1e-3)
    assert pairs == {("fastlm", "ann"): five, ("fastlm", "bo"): five, ("ann", "bo"): six}
    row = table("paper/landmarks.csv")[1]
    columns = "mean_mm", "bias_y", "bias_z", "fastlm_to_raters_mm", "between_raters_mm"
    assert [float(row[name]) for name in columns] == pytest.approx([4, 0, -4, 5, 6], abs=1e-3)
    assert all(float(row["raters_icc"]) > 0.999 for row in table("paper/measures.csv")) and "between raters" in said
    assert float(table("errors.csv")[0]["dy_mm"]) == pytest.approx(-3, abs=1e-3)
    assert (tmp_path / "paper" / "bland_altman.pdf").read_bytes().startswith(b"%PDF")
    run("evaluate", path, "--labels", tmp_path / "ann", "--tables", tmp_path / "paper")
    assert not (tmp_path / "paper" / "raters.csv").exists()
    assert "twice" in run("evaluate", path, *raters[:2], *raters[:2], status=2)
    assert "either" in run("evaluate", path, status=2)
