"""`fastlm cohort` with a sheet and a formula."""

import csv
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import fastlm
from fastlm.cohort.findings import file_stems
from fastlm.simulation.head import bell
from tests.reference.true_results import any_pose, face, result_of, run, stored

CASE = "<b>$x_$"


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Eight people before and after their chins grew by 3 mm, and one with no row."""
    folder, results, lines = tmp_path_factory.mktemp("study"), {}, ["file;Patient;When;Name"]
    chin = np.outer(bell(fastlm.load_model().template.vertices, (0, -72, -18), 12), [0, 0, 3])
    for number in range(17):
        after = number % 2
        dense = face(number // 2) + after * chin + 0.05 * (face(20 + number) - face(0))
        results[f"scans/{number}.ply"] = result_of(dense, any_pose(number))
        lines.append(f"{number};p{number // 2};{CASE if after else 'before'};Secret{number}")
    (folder / "sheet.csv").write_text("\n".join(lines[:-1]), "utf-8")
    words = ["cohort", stored(folder / "r.h5", results), "--subjects", folder / "sheet.csv", "--no-maps"]
    said = run(*words, "-o", folder / "out", "--formula", "when", "--drawn", 1)
    return folder, words, said, chin[:, 2].argmax()


def test_the_tables_and_the_map_hold_the_finding(study):
    folder, _, said, top = study
    (effect,) = rows(folder / "out" / "effects.csv")
    assert [*effect] == ["term", "df", "r2", "f", "p", "p_local"] and float(effect["p_local"]) < 0.02
    assert "scans with no row: 1 (scans/16.ply)" in said and "16 scans of 8 people" in said and "F(1, 7)" in said
    point = rows(folder / "out" / "effects" / "when.csv")[top]
    assert point["contrast"] == f"when: {CASE} minus before" and float(point["dz_mm"]) == pytest.approx(2.8, abs=0.3)
    red, _, blue = fastlm.read_scan(folder / "out" / "effects" / "when.ply").colors[top].tolist()
    assert red > 2 * blue
    faces = {row["scan"]: row for row in rows(folder / "out" / "faces.csv")}
    assert faces["scans/2.ply"]["model_person"] == faces["scans/3.ply"]["model_person"] != ""
    assert faces["scans/16.ply"]["model_person"] == "" and faces["scans/3.ply"]["Patient"] == "p1"


def test_the_page_stands_alone_keeps_text_as_text_and_its_figures_are_files(study):
    out = study[0] / "out"
    page = (out / "index.html").read_text("utf-8")
    assert "<b>" not in page and "&lt;b&gt;$x_$" in page and "Secret" not in page and "within people" in page
    assert {source[:16] for source in re.findall(r'src="(.*?)"', page)} == {"data:image/jpeg;"}
    files = re.findall(r'href="(\w+/.*?)"', page)
    assert {"effects/when.png", "figures/pc1.png", "figures/scores_when.png"} <= {*files}
    for name in files:
        with Image.open(out / name) as image:
            assert image.width > 1000 and image.info["dpi"][0] == pytest.approx(300, abs=0.1)
    assert (out / "figures" / "scores_when.pdf").read_bytes().startswith(b"%PDF")


def test_a_rerun_without_the_model_deletes_its_findings_but_no_ones_own_file(study, tmp_path):
    out = shutil.copytree(study[0] / "out", tmp_path / "out")
    (out / "figures" / "pc1.png").write_text("edited")
    run(*study[1], "-o", out, "--no-page", "--overwrite")
    assert [path.name for path in out.glob("*/*")] == ["pc1.png"]
    assert not (out / "effects.csv").exists() and not (out / "index.html").exists()


def test_a_wrong_model_writes_nothing(study, tmp_path):
    assert "no column 'age'" in run(*study[1], "-o", tmp_path / "out", "--formula", "age", status=2)
    assert "add --subjects" in run(*study[1][:2], "-o", tmp_path / "out", "--formula", "age", status=2)
    assert not (tmp_path / "out").exists()


def test_each_term_has_a_file_name_of_its_own():
    stems = file_stems(["age:sex", "I(a / b)", "I(a * b)", "con", "Age_by_sex"])
    assert [*stems.values()] == ["age_by_sex", "I_a_b", "I_a_b_", "con_", "Age_by_sex_"]
