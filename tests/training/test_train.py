from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner

import fastlm
from fastlm.cli import main
from fastlm.measuring import measure
from fastlm.model.barycentric import to_barycentric
from fastlm.model.storage import flatten
from fastlm.simulation import simulate
from fastlm.training import TrainingWarning
from fastlm.training.gathering import gather
from fastlm.training.shrinking import shrunk
from fastlm.training.train import train
from tests.reference.true_results import run

SHIPPED = ("n", "prn", "sn", "sto", "ex_l", "ex_r", "ch_l", "ch_r", "chk_l")
NAMES = ("Nasion", "prn", "sn", "sto", "ex_l", "ex_r", "ch_l", "ch_r", "mole")
SHIFTS = {"Nasion": [0, 2, 0], "prn": [2, 0, 0], "ex_l": [2, 0, -1], "ex_r": [-2, 0, -1], "mole": [-3, -9, 0]}


@cache
def made(seed, occlusion=None):
    return simulate(fastlm.load_model(), seed, resolution=2.2, occlusion=occlusion)


def truth(one):
    """A lab's protocol: some landmarks moved along the skin, one of its own, one between the lips, one off the skin."""
    model = fastlm.load_model()
    usual = dict(zip(model.landmark_set().names, model.landmark_set().on(model.template.vertices), strict=True))
    points = [usual[old] + SHIFTS.get(new, 0) for old, new in zip(SHIPPED, NAMES, strict=True)]
    points = to_barycentric(fastlm.Landmarks(NAMES, points), model.template, 6).on(one.dense)
    left, _, forward = one.pose[:3, :3] / np.linalg.norm(one.pose[0, :3])
    points[NAMES.index("sto")] = one.landmarks["sto"] + 3 * left
    points[NAMES.index("sn")] += 3 * forward
    return points


def labels(seed, change=lambda points: points):
    noise = np.random.default_rng(seed).normal(0, 0.4, (len(NAMES), 3))
    return fastlm.Landmarks(NAMES, change(truth(made(seed)) + noise))


def errors(model, method="auto", names=NAMES):
    results = [(fastlm.detect(one.scan, model=model, method=method), one) for one in map(made, range(100, 104))]
    return np.mean(
        [np.linalg.norm([r.landmarks[name] for name in names] - truth(one), axis=1) for r, one in results], axis=0
    )


def trained(scans, marks, occlusions=None, **options):
    return train(gather(scans, marks, occlusions), jobs=1, **options)


@pytest.fixture(scope="module")
def model():
    return fastlm.train_model([made(seed).scan for seed in range(10)], [labels(seed) for seed in range(10)], jobs=1)


def test_ten_scans_teach_a_protocol(model):
    assert model.landmark_set().names == NAMES
    moved = [NAMES.index(name) for name in (*SHIFTS, "sto", "sn")]
    before, after = errors(None, names=SHIPPED), errors(model)
    assert before[moved].min() > 1.2
    assert (after[moved] < 0.7 * before[moved]).all()
    assert after.mean() < 1.2
    assert errors(model, "sfam").mean() < 1.8


def test_the_model_saves_keeps_its_other_sets_and_names_nobody(model, tmp_path):
    model.save(tmp_path / "model.h5")
    assert fastlm.load_model(tmp_path / "model.h5").digest == model.digest
    assert list(model.landmark_sets) == ["trained", "farkas", "ibug68"]
    texts = [str(array) for array in flatten(model).values() if array.dtype == object]
    assert not any("scan" in text for text in texts)


@pytest.mark.parametrize("method", ["auto", "sfam"])
def test_the_radius_holds_a_strangers_labels(model, method):
    results = [fastlm.detect(made(seed).scan, model=model, method=method) for seed in range(100, 104)]
    radii = np.array([[result.uncertainty[name] for name in NAMES] for result in results])
    missed = [
        [np.linalg.norm(result.landmarks[name] - labels(seed)[name]) for name in NAMES]
        for seed, result in enumerate(results, 100)
    ]
    assert np.mean(missed <= radii) > 0.8 and radii.mean() < 2.5 * np.mean(missed)


def test_a_model_says_which_methods_it_has(model):
    with pytest.raises(fastlm.ArgumentError, match="no method 'sfam'; it has auto, dense"):
        fastlm.detect(made(0).scan, model=replace(model, sfam=None), method="sfam")


def test_without_a_regressor_auto_is_sfam(model):
    plain = replace(model, regressor=None, calibration=None)
    auto, sfam = (fastlm.detect(made(100).scan, model=plain, method=method) for method in ("auto", "sfam"))
    assert auto.landmarks == sfam.landmarks


def test_one_landmark_on_one_scan_is_enough():
    one = made(0)
    model = fastlm.train_model(one.scan, fastlm.Landmarks(["tip"], [one.landmarks["prn"]]))
    result = fastlm.detect(made(1).scan, model=model, method="sfam")
    assert np.linalg.norm(result.landmarks["tip"] - made(1).landmarks["prn"]) < 3


def test_the_command_reports_each_bad_file_and_learns_from_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {seed: labels(seed) for seed in range(10)}
    given[1] = labels(1, lambda points: points[[0, 1, 2, 3, 5, 4, 6, 7, 8]])
    given[2] = labels(2, lambda points: points / 10)
    given[3] = labels(3, lambda points: points * [-1, -1, 1])
    given[4] = fastlm.Landmarks(
        [name.replace("mole", "moel").replace("prn", "Pronasale") for name in NAMES], given[4].points
    )
    given[5] = labels(5, lambda points: np.vstack([[np.nan] * 3, points[1:]]))
    given[6] = labels(6, lambda points: np.vstack([points[:-1], made(6).landmarks["pg"]]))
    given[12] = given.pop(9)
    for seed in range(10):
        fastlm.write_scan(made(seed).scan, f"scans/p{seed}.ply")
    for seed, marks in given.items():
        fastlm.write_landmarks(marks, f"labels/p{seed}.csv")
    call = ["train", "scans", "--labels", "labels", "-j", "1", "-o"]
    assert CliRunner().invoke(main, [*call, "labels/p0.csv"]).exit_code == 2
    done = CliRunner().invoke(main, [*call, "model.h5"], catch_exceptions=False)
    assert done.exit_code == 1
    expected = {
        "p1.csv": "ex_l and ex_r look swapped",
        "p2.csv": "multiplied by 10",
        "p3.csv": "RAS and LPS",
        "p4.csv": "near matches: mole",
        "p6.csv": "mole is",
        "p12.csv": "no scan is named",
        "p9.ply": "it has no labels",
    }
    lines = done.stderr.splitlines()
    for file, words in expected.items():
        assert any(file in line and words in line for line in lines), done.stderr
    assert not any(f"p{seed}." in done.stderr for seed in (0, 5, 7, 8))
    table = {row[0]: row[1:] for row in map(str.split, done.stdout.splitlines()) if row}
    assert [table[name][0] for name in ("Nasion", "prn", "ex_l", "mole")] == ["6", "7", "6", "5"]
    assert 0.6 < float(table["all"][1]) < 1.6 and 0.6 < float(table["all"][4]) < 2.2
    assert errors("model.h5").mean() < 1.3


@pytest.mark.parametrize("code", [9999, -999, -1, 0])
def test_a_missing_point_code_is_no_label(code):
    marks = [labels(0), labels(1, lambda points: np.vstack([[code] * 3, points[1:]]))]
    gathered = gather([made(0).scan, made(1).scan], marks, None)
    assert np.isnan(gathered.cases[1].points[:, 0]).tolist() == [True] + [False] * 8 and not gathered.problems


def test_a_label_far_off_the_scan_is_left_out_even_if_most_are():
    marks = [labels(0), *(labels(seed, lambda points: np.vstack([[777] * 3, points[1:]])) for seed in (1, 2))]
    training = trained([made(seed).scan for seed in range(3)], marks)
    assert sum("left out: Nasion: over 20 mm off the scan" in problem for problem in training.problems) == 2
    assert errors(training.model)[0] < 3


def test_the_command_names_unnamed_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fastlm.write_scan(made(0).scan, "scans/p.ply")
    fastlm.write_landmarks(labels(0), "p.csv", format="bare-csv")
    run("train", "scans", "--labels", "p.csv", "--names", ",".join(NAMES), "-j", 1, "-o", "model.h5")
    assert fastlm.load_model("model.h5").landmark_set().names == NAMES


def test_unnamed_labels_take_names_and_spelled_out_names_are_measured(tmp_path):
    scans, names = {f"p{seed}": made(seed).scan for seed in range(3)}, ["Nasion", "Pronasale", *NAMES[2:]]
    with open(tmp_path / "all.tps", "w") as file:
        for seed in range(3):
            np.savetxt(file, labels(seed).points, header="LM3=9", footer=f"ID=p{seed}", comments="")
    assert "--names" in gather(scans, tmp_path / "all.tps", None).problems[0]
    arrays = gather(scans, [labels(seed).points for seed in range(3)], None, names)
    assert arrays.names == tuple(names) and np.array_equal(arrays.cases[2].points, labels(2).points)
    result = fastlm.detect(made(100).scan, model=fastlm.train_model(scans, tmp_path / "all.tps", names=names, jobs=1))
    length = np.linalg.norm(result.landmarks["Nasion"] - result.landmarks["Pronasale"]) * result.mm_per_unit
    assert measure(result, units=result.mm_per_unit)["nasal_bridge_length"] == pytest.approx(length)


def test_says_that_numbers_cannot_be_matched_with_names():
    scans, numbered = [made(seed).scan for seed in range(3)], fastlm.Landmarks("123456789", labels(2).points)
    gathered = gather(scans, [labels(0), labels(1), numbered], None)
    assert len(gathered.cases) == 2 and "scan 3: not used: its points have numbers" in gathered.problems[0]
    with pytest.raises(fastlm.LandmarkError, match=r"only some labels have names.*--names"):
        gather(scans, [labels(0), numbered, numbered], None)


def test_points_out_sides_that_are_swapped_on_every_scan():
    marks = [labels(seed, lambda points: points[[0, 1, 2, 3, 4, 5, 7, 6, 8]]) for seed in range(3)]
    with pytest.warns(TrainingWarning, match="ch_l, ch_r: left and right look swapped on every scan"):
        fastlm.train_model([made(seed).scan for seed in range(3)], marks, jobs=1)


def test_learns_the_users_own_occlusion_classes(tmp_path):
    kinds = {"scarf": "Scarf", "glasses": "glasses"}
    scans = {f"{kind} {seed}": made(seed, kind).scan for kind in kinds for seed in range(4)}
    (tmp_path / "classes.csv").write_text("".join(f"{name},{kinds[name.split()[0]]}\n" for name in scans))
    scans |= {str(seed): made(seed).scan for seed in range(4)}
    model = trained(scans, {str(seed): labels(seed) for seed in range(4)}, tmp_path / "classes.csv").model
    assert model.classifier.classes == ("glasses", "scarf", "unoccluded")
    found = [fastlm.detect(made(100, kind).scan, model=model).occlusion_class for kind in ("scarf", None)]
    assert found == ["scarf", "unoccluded"]


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (3, {}, "2 scans, but 3 landmarks"),
        (2, {"occlusions": ["eye", "none"]}, "each of 3 or more scans"),
        (2, {"units": "furlongs"}, "units must be"),
    ],
)
def test_refuses_a_call_that_cannot_be_right(count, options, cause):
    with pytest.raises(fastlm.FastlmError, match=cause):
        trained([made(0).scan, made(1).scan], [labels(seed) for seed in range(count)], **options)


def test_says_why_when_nothing_can_be_used():
    with pytest.raises(fastlm.LandmarkError, match=r"scan 1: .*divided by 1000"):
        trained([made(0).scan], [labels(0, lambda points: 1000 * points)])


def test_shrinking_drops_noise_and_keeps_what_is_real():
    noise, unpaired = np.random.default_rng(0).normal(0, 0.4, (30, 3)), np.zeros((30, 30), bool)
    variances, real = np.full(30, 0.16), np.zeros((30, 3))
    real[0] = [0, 4, 0]
    assert np.abs(shrunk(noise + real, variances, unpaired) - real)[1:].max() < 0.2
    assert shrunk(noise + real, variances, unpaired)[0, 1] > 3.5
    assert np.abs(shrunk(noise + np.array([0, 2, 0]), variances, unpaired) - [0, 2, 0]).max() < 0.4
