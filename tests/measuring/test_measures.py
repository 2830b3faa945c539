import csv
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import fastlm
from fastlm.batch.store import write_results
from fastlm.cohort import align_results, study
from fastlm.measuring import measure
from fastlm.measuring.definitions import STANDARD
from fastlm.simulation import simulate
from tests.reference.true_results import any_pose, face, header, hidden, result_of, run, stored

DEFINED = tomllib.loads(STANDARD.read_text("utf-8"))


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
    np.testing.assert_allclose(table.values[0], table.values[1], rtol=1e-4, atol=1e-4)
    for one, value in zip(table.measures, table.values[0], strict=True):
        if one.plane or one.regions or one.kind == "tilt":
            continue  # test_clinical.py has those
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
    assert np.isnan(table.values[0]).tolist() == [bool({"al_l", "t_r"} & set(one.to_see)) for one in table.measures]
    assert not reason(table, "nose_width", 1)


def test_lengths_wait_for_a_stated_scale_and_angles_do_not():
    plain = measure({"": result_of(face(0))})
    powers = np.array([{"mm": 1, "mm2": 2}.get(one.unit, 0) for one in plain.measures])
    lengths = powers > 0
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
        stretches = np.array([[1], [1000 / 900], [1], [1]]) ** powers
        np.testing.assert_allclose(found, expected * stretches, rtol=2e-3)
    assert "suggests 900" in reason(measure(results, units="cm"), "face_width", 1)


@pytest.mark.parametrize(("units", "mm"), [("in", 25.4), ("cm", 10), (12, 12), (14, 14), (5, 5), (4, 4), ("mm", 1)])
def test_a_stated_unit_is_judged_as_detection_judges_it(units, mm):
    made = simulate(fastlm.load_model(), 0, resolution=2.2).scan
    guessed = fastlm.detect(made, method="dense")
    scan = fastlm.Scan(made.vertices * guessed.mm_per_unit / 10, made.triangles)
    stated, guessed = (fastlm.detect(scan, method="dense", units=given) for given in (units, None))
    table, flagged = measure(guessed, units=units), [why for why in stated.reasons if "stated unit" in why]
    assert guessed.mm_per_unit == 10 and (bool(flagged) or units != "in") and (not flagged or units != "cm")
    if flagged:
        assert flagged[0] in reason(table, "biocular_width") and table.scale_sources == ("guessed",)
        assert np.isnan(align_results(guessed, units=units).sizes).all()
    else:
        assert table["biocular_width"] == pytest.approx(mm * by_hand("biocular_width", guessed.landmarks))
        assert table.scale_sources == align_results(guessed, units=units).scale_sources == ("stated",)


def test_a_refused_unit_is_not_quietly_replaced_by_millimetres():
    assert "times an adult's size" in reason(measure(result_of(face(0)), units=2), "nose_width")
    assert measure(result_of(face(0)), units="m").scale_sources == ("guessed",)


def test_a_unit_is_judged_on_another_template_only_through_its_file(tmp_path):
    results = {"a": result_of(face(0), any_pose(0, 10), mm_per_unit=10.0, template_id="other")}
    assert "cannot be judged" in reason(measure(results, units=9), "nose_width")
    assert not reason(measure(results, units="cm"), "nose_width")
    own = replace(header(), template=replace(header().template, id="other"), model_digest="0" * 64)
    write_results(tmp_path / "results.h5", results, header=own)
    with fastlm.open_results(tmp_path / "results.h5") as opened:
        assert not reason(measure(opened, units=9), "nose_width")
        assert "times an adult's size" in reason(measure(opened, units="in"), "nose_width")


def test_spelled_out_names_keep_their_measures(tmp_path):
    plain = result_of(face(0))
    names = {"Pronasale": "prn", "alare left": "al_l", "Alare (R)": "al_r", "Nasion": "n", "SUBNASALE": "sn"}
    spelled = replace(
        plain,
        landmarks=fastlm.Landmarks(names, [plain.landmarks[name] for name in names.values()]),
        visibility=dict.fromkeys(names, "seen"),
        uncertainty=dict.fromkeys(names, 2.0),
    )
    definitions = own(tmp_path, 'tip = { distance = ["prn", "alare left"] }\nmixed = { index = ["tip", "nose_width"] }')
    table, expected = measure(spelled, definitions), measure(plain, definitions)
    assert {"nose_width", "nasal_index", "nasal_tip_angle", "nasal_dorsum_arc", "tip", "mixed"} <= set(table.names)
    np.testing.assert_allclose(table.values[0], [expected[name][0] for name in table.names], rtol=1e-3)


@pytest.mark.parametrize("call", [measure, align_results, study])
@pytest.mark.parametrize("given", ["results.h5", None, 3, [1], {"a": None}, np.zeros((4, 3))])
def test_what_is_no_result_is_an_argument_error(call, given):
    with pytest.raises(fastlm.ArgumentError, match="must be"):
        call(given)


@pytest.mark.parametrize(
    ("call", "options"),
    [(measure, {"measures": 3}), (study, {"ids": "a"}), (study, {"ids": ["z"]}), (study, {"components": "2"})],
)
def test_a_wrong_option_is_an_argument_error(call, options):
    with pytest.raises(fastlm.ArgumentError):
        call({"a": result_of(face(0))}, **options)


@pytest.mark.parametrize("template_id", [None, "other"])
def test_a_plain_mapping_is_studied_as_its_file_is(tmp_path, template_id):
    results = {str(seed): result_of(face(seed), any_pose(seed)) for seed in range(4)}
    with fastlm.open_results(stored(tmp_path / "results.h5", results)) as opened:
        expected = study(opened)
    cohort = study({key: replace(one, template_id=template_id or one.template_id) for key, one in results.items()})
    assert (cohort.ids, cohort.statuses, cohort.scale_sources) == (expected.ids, ("ok",) * 4, ("guessed",) * 4)
    np.testing.assert_allclose(cohort.distances, expected.distances, atol=1e-3)
    np.testing.assert_allclose(cohort.asymmetry, expected.asymmetry, atol=0.15 if template_id else 1e-3)


def test_an_uncalibrated_model_gives_values_with_no_uncertainty():
    result = result_of(face(0))
    table = measure({"": replace(result, uncertainty=dict.fromkeys(result.landmarks, np.nan))})
    assert np.isfinite(table.values).all() and np.isnan(table.uncertainties).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('w = { distance = ["al_l", "al_rr"] }', "w: no landmark is named 'al_rr'; near matches: al_r"),
        ('w = { index = ["nose_with", "face_width"] }', "near matches: nose_width"),
        ('w = { index = ["w", "face_width"] }', "no distance or surface measure is named 'w'"),
        ('w = { distanse = ["n", "sn"] }', "one of the keys distance, surface, angle, index, signed"),
        ('w = ["n", "sn"]', "for example"),
        ('w = { angle = ["n", "sn"] }', "three landmarks"),
        ('w = { distance = ["n", "n"] }', "twice"),
        ('w = { to_plane = ["n"] }', "give plane as one of frankfort"),
        ('w = { signed = ["n", "sn"], plane = ["n", "n", "g"] }', "three landmarks"),
        ('w = { signed = ["n", "sn"], plane = ["n", "sn", "gg"] }', "no landmark is named 'gg'"),
        ('w = { tilt = ["n", "sn"], plane = "coronal" }', "takes no plane"),
        ('w = { area = ["cheeks"] }', "no region is named 'cheeks'"),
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
    long, wide = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8").splitlines())) for name in ("long.csv", "wide.csv")
    )
    assert [(row["scan"], row["status"]) for row in wide] == [("'=1+1", "ok"), ("b", "review")]
    assert [row["value"] for row in long] == [row[name] for row in wide for name in DEFINED]
    assert [row["uncertainty"] for row in long] == [row[f"{name}_uncertainty"] for row in wide for name in DEFINED]
    assert {list(row.items())[-1] for row in long + wide} == {("scale_source", "guessed")}
    assert wide[0]["face_height"] == "" and "gn is outside the scan" in wide[0]["reasons"]
    assert float(wide[1]["face_height"]) == pytest.approx(by_hand("face_height", results["b"].landmarks), abs=1e-3)
    definitions = own(tmp_path, 'status = { distance = ["n", "sn"] }')
    for output in (path, definitions):
        assert "is an input" in run("measure", path, "--measures", definitions, "-o", output, status=2)
    assert "rename" in run("measure", path, "--measures", definitions, "--wide", "-o", tmp_path / "x.csv", status=2)


def test_the_manual_lists_every_standard_measure():
    manual = (Path(__file__).parents[2] / "docs" / "guides" / "measures.md").read_text("utf-8")
    assert [name for name in DEFINED if f"`{name.removesuffix('_l').removesuffix('_r')}`" not in manual] == []
