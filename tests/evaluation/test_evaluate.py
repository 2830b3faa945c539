import csv

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastlm
from fastlm.batch.store import Header, ResultsWriter, Source, StoredTemplate
from fastlm.cli import main
from fastlm.evaluation import evaluate
from fastlm.evaluation.groups import read_groups
from fastlm.evaluation.plot import cumulative_plot
from fastlm.formats.labels import read_labels
from tests.reference.true_results import any_pose, face, result_of

CLASSES = {"a.ply": "eye", "b.ply": "unoccluded", "c.ply": "unoccluded"}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Three scans in cm, whose labels for prn are 1, 2 and 6 mm off, and a failed one."""
    monkeypatch.chdir(tmp_path)
    model = fastlm.load_model()
    template = StoredTemplate(model.template.id, model.template.vertices, model.template.triangles)
    with ResultsWriter("results.h5", Header(model.landmark_set().names, template)) as writer:
        for seed, (name, miss) in enumerate(zip(CLASSES, (0.1, 0.2, 0.6), strict=True)):
            result = result_of(face(seed), any_pose(seed, 10), mm_per_unit=10.0, occlusion_class=CLASSES[name])
            fastlm.write_scan(fastlm.Scan(result.dense, result.triangles), name)
            writer.put(name, result, Source(path=str(tmp_path / name)))
            marks = result.landmarks
            labels = {
                "Pronasale": marks["prn"] + [0, miss, 0],
                "ex_L": marks["ex_l"],
                "ch_r": marks["ch_r"] if seed else [np.nan] * 3,
            }
            fastlm.write_landmarks(labels | {"sn": marks["sn"]}, f"labels/{name[0]}.csv")
        writer.fail("d.ply", "no face")
    return tmp_path


def run(*arguments):
    done = CliRunner().invoke(
        main, ["evaluate", "results.h5", "--labels", "labels", *arguments], catch_exceptions=False
    )
    return done, [line.split() for line in done.stdout.splitlines()]


def change_labels(path, change):
    labels = fastlm.read_landmarks(path)
    fastlm.write_landmarks(fastlm.Landmarks(labels.names, change(labels.points)), path)


def test_prints_each_landmark_in_mm_and_writes_the_table_and_plot(study):
    done, lines = run("-o", "errors.csv", "--plot", "plot.png")
    assert done.exit_code == 0
    assert ["prn", "3", "3.00", "2.65"] in lines
    assert ["ch_r", "2", "0.00", "0.00"] in lines
    assert ["all", "11", "0.82", "1.83"] in lines
    assert "5 mm: 90.9%" in done.stdout
    with open("errors.csv") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["error_mm"]) for row in rows if row["landmark"] == "prn"] == pytest.approx([1, 2, 6], abs=1e-3)
    assert {row["scale_source"] for row in rows} == {"guessed"}
    assert "Scale: guessed on 3" in done.stdout
    assert Image.open("plot.png").format == "PNG"
    overall = cumulative_plot({}, np.array([1, 2, np.nan, 6.0])).axes[0].lines[0]
    assert np.interp([0.5, 4, 9], *overall.get_data()) == pytest.approx([0, 200 / 3, 100])


def test_groups_split_the_errors_and_only_classes_get_a_matrix(study):
    (study / "labels/groups.csv").write_text(
        "scan,expression,occlusion\na,smile,Eye\nb,smile,glasses\nc,neutral,none\n"
    )
    done, lines = run("--groups", "labels/groups.csv")
    assert done.exit_code == 0
    assert ["smile", "7", "0.43", "0.79"] in lines
    assert ["glasses", "0", "0", "1", "0.0%"] in lines
    assert done.stdout.count("stated \\ found") == 1
    assert "2 of 3 right" in done.stdout


def test_labels_in_another_unit_are_named_and_left_out(study):
    change_labels("labels/b.csv", lambda points: 10 * points)
    done, lines = run()
    assert done.exit_code == 1
    assert "b.csv: not used" in done.stderr and "divided by 10" in done.stderr
    assert ["prn", "2", "3.50", "3.54"] in lines


def with_first(point):
    return lambda points: np.vstack([point, points[1:]])


@pytest.mark.parametrize("code", [9999, -999, -1, 0])
def test_a_missing_point_code_is_not_scored(study, code):
    change_labels("labels/b.csv", with_first([code] * 3))
    done, lines = run()
    assert done.exit_code == 0 and ["prn", "2", "3.50", "3.54"] in lines


def test_a_label_at_the_origin_is_real_where_the_scan_has_skin(tmp_path):
    result = result_of(face(0))
    fastlm.write_landmarks({"prn": [0, 0, 0], "n": [1, 2, 3]}, tmp_path / "a.csv")
    for depth, missing in ((0, False), (25, True)):
        vertices = result.dense - result.landmarks["prn"] + [0, 0, depth]
        fastlm.write_scan(fastlm.Scan(vertices, result.triangles), tmp_path / "a.ply")
        labels = read_labels(tmp_path / "a.csv", {"a.ply": tmp_path / "a.ply"}, ()).found["a.ply"]
        assert np.isnan(labels["prn"][0]) == missing


@pytest.mark.parametrize("moved", [False, True])
def test_a_label_far_off_the_scan_is_named_and_left_out(study, moved):
    change_labels("labels/b.csv", with_first([777, 777, 777]))
    if moved:
        (study / "b.ply").unlink()
    done, lines = run()
    assert done.exit_code == 1 and "b.csv: left out for b.ply: prn: over 20 mm off the scan" in done.stderr
    assert ["prn", "2", "3.50", "3.54"] in lines and ["all", "10", "0.70", "1.89"] in lines


def test_a_large_miss_on_the_skin_is_counted(study):
    change_labels("labels/b.csv", lambda points: points[[1, 1, 2, 3]])
    with fastlm.open_results("results.h5") as results:
        evaluation = evaluate(results, "labels")
    assert evaluation.errors[1, evaluation.names.index("prn")] > 40 and not evaluation.problems


@pytest.fixture(params=["tps", "bare-csv"])
def unnamed(study, request):
    for path in list((study / "labels").iterdir()):
        points = fastlm.read_landmarks(path).points
        path.unlink()
        if request.param == "tps":
            with open("labels/all.tps", "a") as file:
                np.savetxt(file, points, header="LM3=4", footer=f"ID={path.stem}", comments="")
        else:
            np.savetxt(path, points, delimiter=",")
    (study / "labels/names.txt").write_text("Pronasale\nex_l\nch_r\nsn\n")


def test_unnamed_labels_take_names(unnamed):
    assert ["prn", "3", "3.00", "2.65"] in run("--names", "labels/names.txt")[1]
    with fastlm.open_results("results.h5") as results:
        for names in (["prn", "ex_l", "ch_r", "sn"], "labels/names.txt"):
            evaluation = evaluate(results, "labels", names=names)
            assert evaluation.errors[:, evaluation.names.index("prn")] == pytest.approx([1, 2, 6], abs=1e-3)
        assert not evaluation.problems  # the file of names lies among the labels
        with pytest.raises(fastlm.LandmarkError, match=r"4 points have numbers and no names; .*--names"):
            evaluate(results, "labels")
        with pytest.raises(fastlm.LandmarkError, match="4 points, but 3 names"):
            evaluate(results, "labels", names="prn,ex_l,ch_r")
        with pytest.raises(fastlm.LandmarkError, match=r"none of its names \(w, x, y, z\)"):
            evaluate(results, "labels", names="w,x,y,z")


def test_a_bad_fit_is_counted(study):
    change_labels("labels/b.csv", lambda points: np.roll(points, 1, axis=0))
    with fastlm.open_results("results.h5") as results:
        evaluation = evaluate(results, "labels")
    assert evaluation.errors[1].min() > 10
    assert "counted" in evaluation.problems[0]


def test_reports_stray_files_unknown_names_and_failures(study):
    for name in "dz":
        fastlm.write_landmarks({"prn": [1, 2, 3]}, f"labels/{name}.csv")
    fastlm.write_landmarks({**fastlm.read_landmarks("labels/a.csv"), "mole": [1, 2, 3]}, "labels/a.csv")
    (study / "labels/c.csv").unlink()
    done, _ = run()
    assert done.exit_code == 1
    for words in (
        "z.csv: no scan",
        "d.ply: it has labels",
        "a.csv: not compared",
        "mole",
        "no labels, the first being c.ply",
    ):
        assert words in done.stderr


def test_never_overwrites_labels(study):
    before = (study / "labels/a.csv").read_bytes()
    assert run("-o", "labels/a.csv")[0].exit_code == 2
    assert (study / "labels/a.csv").read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        "scan,group\na.ply,eye\nb.ply,open mouth\n",
        "a,eye\nb,open mouth",
        "\ufeffStudy 7\n\nScan;Group\r\nA.PLY; Eye\r\n;\r\nb;Open  Mouth\r\nc;NA\r\n",
        "group\tfile\neye\ta\nopen mouth\tb\n",
        '"","scan","group"\n"1","a","eye"\n"2","b","open mouth"\n',
        "subject,group\nz,eye\na,eye\nb,open mouth\n",
        "z,eye\na,eye\nb,open mouth\n",
    ],
)
def test_reads_groups_as_people_save_them(tmp_path, text):
    (tmp_path / "groups.csv").write_bytes(text.encode())
    groups = read_groups(tmp_path / "groups.csv", CLASSES)
    assert groups.columns == {"group": {"a.ply": "eye", "b.ply": "open mouth"}}
    assert len(groups.problems) == text.count("z,")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,eye\na,mouth", "line 2: a.ply is both"),
        ("x,eye", "no column names"),
        ("a\nb", "no column names"),
        ("a,\nb,", "no scan a group"),
    ],
)
def test_refuses_groups_that_say_nothing_or_two_things(tmp_path, text, cause):
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(fastlm.FastlmError, match=f"groups.csv: .*{cause}"):
        read_groups(tmp_path / "groups.csv", CLASSES)
