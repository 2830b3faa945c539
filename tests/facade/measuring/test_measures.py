import csv
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import fastlm
from fastlm.measuring import measure
from fastlm.measuring.definitions import STANDARD
from tests.reference.true_results import any_pose, face, hidden, result_of, run, stored

DEFINED = tomllib.loads(STANDARD.read_text())


def own(tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    return tmp_path / "own.toml"


def reason(table, name, row=0):
    assert np.isnan(table[name][row]) == bool(table.reasons[row, table.names.index(name)])
    return table.reasons[row, table.names.index(name)]


def by_hand(name, marks):
    ((kind, names),) = DEFINED[name].items()
    if kind == "index":
        return 100 * by_hand(names[0], marks) / by_hand(names[1], marks)
    points = [marks[one] for one in names]
    if kind != "angle":
        return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    a, b, c, d = points if len(points) == 4 else (points[1], points[0], points[1], points[2])
    return np.degrees(np.arccos((b - a) @ (d - c) / np.linalg.norm(b - a) / np.linalg.norm(d - c)))


def test_every_measure_matches_the_simulators_truth_in_any_frame_and_unit():
    results = {
        "mm": result_of(face(0), any_pose(0)),
        "metres": result_of(face(0), any_pose(1, 1000), mm_per_unit=1000.0, scale_source="stated"),
    }
    table, marks = measure(results), result_of(face(0)).landmarks
    assert len(table.names) == len(DEFINED) >= 30 and (table.uncertainties > 0).all()
    np.testing.assert_allclose(table.values[0], table.values[1], rtol=1e-4)
    for one, value in zip(table.measures, table.values[0], strict=True):
        if one.kind == "surface":
            assert by_hand(one.name, marks) <= value + 1e-4 < 1.3 * by_hand(one.name, marks), one.name
        else:
            assert value == pytest.approx(by_hand(one.name, marks), abs=1e-4), one.name


def on_a_ball(marks, radius=80):
    """A result whose dense points are a sphere, with landmarks at these directions, between its vertices."""
    turns, heights = np.arange(3000) * np.pi * (3 - 5**0.5), np.linspace(-0.9995, 0.9995, 3000)
    rings = np.sqrt(1 - heights**2)
    dense = radius * np.column_stack([rings * np.cos(turns), rings * np.sin(turns), heights])
    points = [radius * np.divide(point, np.linalg.norm(point)) for point in marks.values()]
    return replace(
        result_of(face(0)),
        landmarks=fastlm.Landmarks(marks, points),
        visibility=dict.fromkeys(marks, "seen"),
        uncertainty=dict.fromkeys(marks, 2.0),
        dense=dense,
        triangles=ConvexHull(dense).simplices,
        observed=np.ones(len(dense), bool),
    )


def test_surface_distances_are_great_circles_on_a_ball(tmp_path):
    ball = on_a_ball({"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 1, 1], "far": [-1, 0.2, 0], "next": [1, 0.001, 0]})
    text = "\n".join(f'{name} = {{ surface = ["a", "{name}"] }}' for name in ("b", "far", "next"))
    table = measure({"ball": ball}, own(tmp_path, text + '\nvia = { surface = ["a", "b", "c"] }'))
    expected = 80 * np.array([np.pi / 2, np.pi - np.arctan(0.2), 0.001, 0.75 * np.pi])
    np.testing.assert_allclose(table.values[0], expected, rtol=0.01)


def test_a_path_over_unseen_or_absent_skin_is_left_empty(tmp_path):
    ball = on_a_ball({"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, -1, 0]})
    patched = replace(ball, observed=np.linalg.norm(ball.dense - [57, 57, 0], axis=1) > 30)
    lifted = replace(ball, landmarks=fastlm.Landmarks("abc", ball.landmarks.points * [[1], [1.2], [1]]))
    definitions = own(tmp_path, 'ab = { surface = ["a", "b"] }\nac = { surface = ["a", "c"] }')
    table = measure({"patched": patched, "lifted": lifted}, definitions)
    assert reason(table, "ab", 0) == "the surface from a to b is not all seen"
    assert reason(table, "ab", 1) == "the dense points hold no path from a to b"
    assert np.isfinite(table["ac"]).all()


def test_uncertainties_hold_nine_in_ten_where_landmarks_err_as_assumed(tmp_path):
    exact, rng = result_of(face(0)), np.random.default_rng(0)
    names, points = exact.landmarks.names, exact.landmarks.points
    noisy = {
        str(number): replace(exact, landmarks=fastlm.Landmarks(names, rng.normal(points, 2.0 / 2.146)))
        for number in range(600)
    }
    text = """
        width = { distance = ["al_r", "al_l"] }
        angle = { angle = ["g", "sn", "pg"] }
        shared = { index = ["upper_face_height", "face_height"] }
    """
    truth, table = (measure(results, own(tmp_path, text), standard=False) for results in ({"": exact}, noisy))
    covered = (np.abs(table.values - truth.values) < table.uncertainties).mean(axis=0)
    np.testing.assert_allclose(covered, 0.9, atol=0.035)


def test_an_unseen_landmark_empties_only_what_rests_on_it():
    covered = hidden(result_of(face(0)), al_l="covered", t_r="outside")
    table = measure({"covered": covered, "placed": replace(covered, manual=("al_l",))})
    assert reason(table, "nose_width") == reason(table, "nasal_index") == "al_l is covered"
    assert reason(table, "maxillary_arc") == "t_r is outside the scan"
    assert np.isnan(table.values[0]).tolist() == [bool({"al_l", "t_r"} & set(one.landmarks)) for one in table.measures]
    assert not reason(table, "nose_width", 1)


def test_lengths_wait_for_a_stated_scale_and_angles_do_not():
    plain = measure({"": result_of(face(0))})
    lengths = np.array([one.unit == "mm" for one in plain.measures])
    results = {
        "metres": result_of(face(0), any_pose(0, 1000), mm_per_unit=1000.0),
        "unknown": result_of(face(0), any_pose(1, 900), mm_per_unit=900.0, scale_source="unknown"),
        "stated": result_of(face(0), scale_source="stated"),
        "mm": result_of(face(0)),
    }
    table = measure(results)
    assert "guessed" in reason(table, "face_width", 0) and "unknown" in reason(table, "maxillary_arc", 1)
    assert np.isnan(table.values).tolist() == [lengths.tolist()] * 2 + [[False] * len(lengths)] * 2
    np.testing.assert_allclose(table.values[:, ~lengths], np.tile(plain.values[:, ~lengths], (4, 1)), rtol=1e-4)
    table = measure(results, units="m")
    for found, expected in ((table.values, plain.values), (table.uncertainties, plain.uncertainties)):
        np.testing.assert_allclose(found[:, lengths], expected[:, lengths] * [[1], [1000 / 900], [1], [1]], rtol=2e-3)
    assert "suggests 900" in reason(measure(results, units="cm"), "face_width", 1)


def test_an_uncalibrated_model_gives_values_with_no_uncertainty():
    result = result_of(face(0))
    table = measure({"": replace(result, uncertainty=dict.fromkeys(result.landmarks, np.nan))})
    assert np.isfinite(table.values).all() and np.isnan(table.uncertainties).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('w = { distance = ["al_l", "alr"] }', "w: no landmark is named 'alr'; near matches: al_r"),
        ('w = { index = ["nose_with", "face_width"] }', "near matches: nose_width"),
        ('w = { index = ["w", "face_width"] }', "no distance or surface measure is named 'w'"),
        ('w = { distanse = ["n", "sn"] }', "one of the keys distance, surface, angle, index, not distanse"),
        ('w = ["n", "sn"]', "for example"),
        ('w = { angle = ["n", "sn"] }', "three landmarks"),
        ('w = { distance = ["n", "n"] }', "twice"),
        ("w = { distance = [n, sn] }", "line 1"),
        ("# nothing", "defines no measure"),
    ],
)
def test_a_wrong_definition_is_named(tmp_path, text, message):
    with pytest.raises(fastlm.ArgumentError, match=r"own\.toml") as caught:
        measure({"": result_of(face(0))}, own(tmp_path, text))
    assert message in str(caught.value)


def test_a_file_from_notepad_is_read_and_changes_no_standard_index(tmp_path):
    (tmp_path / "own.toml").write_bytes(b'\xef\xbb\xbf[nose_width]\r\ndistance = ["ac_r", "ac_l"]\r\n')
    results = {"": result_of(face(0))}
    table, plain = measure(results, tmp_path / "own.toml"), measure(results)
    assert table["nose_width"] == plain["alar_base_width"] and table["nasal_index"] == plain["nasal_index"]


def test_the_command_writes_long_and_wide_tables_and_spares_its_inputs(tmp_path):
    results = {"=1+1": hidden(result_of(face(0)), gn="outside"), "b": result_of(face(1), reasons=("why",))}
    path = stored(tmp_path / "results.h5", results, {"c": "no face"})
    said = run("measure", path, "-o", tmp_path / "long.csv")
    assert "gn is outside the scan" in said and "1 failed" in said
    run("measure", path, "-o", tmp_path / "wide.csv", "--wide")
    long, wide = (list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("long.csv", "wide.csv"))
    assert [(row["scan"], row["status"]) for row in wide] == [("'=1+1", "ok"), ("b", "review")]
    assert [row["value"] for row in long] == [row[name] for row in wide for name in DEFINED]
    assert [row["uncertainty"] for row in long] == [row[f"{name}_uncertainty"] for row in wide for name in DEFINED]
    assert wide[0]["face_height"] == "" and "gn is outside the scan" in wide[0]["reasons"]
    assert float(wide[1]["face_height"]) == pytest.approx(by_hand("face_height", results["b"].landmarks), abs=1e-3)
    definitions = own(tmp_path, 'status = { distance = ["n", "sn"] }')
    for output in (path, definitions):
        assert "is an input" in run("measure", path, "--measures", definitions, "-o", output, status=2)
    assert "rename" in run("measure", path, "--measures", definitions, "--wide", "-o", tmp_path / "x.csv", status=2)


def test_the_manual_lists_every_standard_measure():
    manual = (Path(__file__).parents[3] / "docs" / "measures.md").read_text()
    assert [name for name in DEFINED if f"`{name.removesuffix('_l').removesuffix('_r')}`" not in manual] == []
