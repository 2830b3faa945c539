"""The tutorial and the released walk-throughs, run as written. A person's work in Slicer is done in between."""

import csv
import re
import shlex
import shutil
import subprocess
from collections import namedtuple
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import fastlm
from tests.reference.templates import coarse_template
from tests.reference.true_results import run

TOP = Path(__file__).parents[1]
PAGES = TOP / "docs" / "tutorial.md", TOP / "tests" / "fixtures" / "manual-0.1.0" / "walkthroughs.md"
Walk = namedtuple("Walk", "opening cohort protocol embedding")


def blocks_of(page):
    sections = page.read_text("utf-8").split("\n## ")[: len(Walk._fields)]
    return Walk(*(tuple(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)) for section in sections))


WALKS = {blocks_of(page): page.stem for page in PAGES}  # pages with the same blocks are run once


def follow(blocks, before):
    """Run the commands and save the files. `before` has what to do ahead of a line with a given word."""
    for language, text in blocks:
        if language == "toml":
            Path(text.split()[1]).write_text(text, "utf-8")
        if language == "text" and text.startswith("scan,"):
            Path("subjects.csv").write_text(text, "utf-8")
        for program, *words in map(shlex.split, text.splitlines() if language == "sh" else ()):
            assert program == "fastlm"
            for word in before.keys() & words:
                before.pop(word)()
            # One job, since workers have their own tests and would each load the kernels again.
            run(*words, *(["-j", "1"] if words[0] in ("detect", "correct", "simulate") else []))
    assert not before


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture(scope="module", params=WALKS, ids=WALKS.get)
def walk(request):
    return request.param


@pytest.fixture(scope="module")
def folder(walk, tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("walk")):
        follow(walk.opening, {})
        yield Path.cwd()


@pytest.fixture(scope="module")
def corrected(walk, folder):
    """Follows the first walk-through, and gives the landmarks of the first scan as they were saved."""
    saved = {}

    def widen_a_nose():
        path = min(Path("edited").glob("*.mrk.json"))
        saved.update(fastlm.read_landmarks(path))
        saved["al_l"] = saved["al_l"] + 0.1 * (saved["al_l"] - saved["al_r"])
        fastlm.write_landmarks(fastlm.Landmarks(saved, list(saved.values())), path)

    follow(walk.cohort, {"correct": widen_a_nose})
    return saved


def test_from_a_folder_to_tables_that_hold_the_correction(corrected):
    measures, faces = rows("measures.csv"), rows("cohort/faces.csv")
    assert [row["scan"] for row in measures] == [row["scan"] for row in faces] and len(faces) == 6
    with fastlm.open_results("results.h5") as results:
        assert [result.manual for result in results.values()] == [("al_l",)] + [()] * 5
        width = np.linalg.norm(corrected["al_l"] - results[measures[0]["scan"]].landmarks["al_r"])
    assert float(measures[0]["nose_width"]) == pytest.approx(width, abs=1e-3)
    assert (
        Path("report.html").read_text("utf-8").count("data:image/jpeg")
        == Path("aligned.tps").read_text().count("LM3=")
        == 6
    )


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_reads_the_tables(walk, corrected):
    (program,) = (text for language, text in walk.cohort if language == "r")
    said = subprocess.run(["Rscript", "-"], input=program, capture_output=True, text=True, check=True).stdout
    assert re.search(r"centroid_size_mm +-?\d.*\npc1 +-?\d", said)
    if "coords" in program:
        ends = np.array([[row[f"al_{side}_{a}"] for side in "lr" for a in "xyz"] for row in rows("aligned.csv")], float)
        widths = np.linalg.norm(ends[:, :3] - ends[:, 3:], axis=1).reshape(2, 3).mean(axis=1)
        assert [float(word) for word in said.split()[-2:]] == pytest.approx(widths, abs=1e-3)


def test_a_protocol_of_ones_own(walk, folder):
    def pick():
        marks, vertices = fastlm.read_landmarks("protocol.mrk.json"), fastlm.read_scan("mean.ply").vertices
        picked = {name: marks[name] for name in ("n", "prn", "sn", "al_r", "al_l")}
        picked["supratip"] = vertices[np.linalg.norm(vertices - (2 * marks["prn"] + marks["rh"]) / 3, axis=1).argmin()]
        fastlm.write_landmarks(fastlm.Landmarks(picked, list(picked.values())), "protocol.mrk.json")

    template = coarse_template()[0]
    fastlm.write_scan(template, "template.obj")
    follow(walk.protocol, {"annotate": pick})
    table = {(row["scan"], row["measure"]): row["value"] for row in rows("noses.csv")}
    with fastlm.open_results("noses.h5") as results:
        assert results.landmark_names == ("n", "prn", "sn", "al_r", "al_l", "supratip")
        whole = [scan_id for scan_id in results if table[scan_id, "ridge"]]  # a scan may have a hole on the nose
        assert len(whole) >= 4
        for scan_id in whole:
            ridge, chord = (float(table[scan_id, name]) for name in ("ridge", "nasal_bridge_length"))
            assert chord <= ridge < 1.15 * chord and 150 < float(table[scan_id, "supratip_angle"]) < 180
    meshes = [fastlm.read_scan(path) for path in Path("meshes").iterdir()]
    assert len(meshes) == 6 and all(np.array_equal(mesh.triangles, template.triangles) for mesh in meshes)


def test_embedding(walk, folder, capfd):
    names = {}
    exec("\n".join(text for _, text in walk.embedding), names)
    answers = names["answers"]
    assert len(answers) == 6 and sum(25 < answer["nose_width"] < 50 for answer in answers) >= 4
    alone = fastlm.detect(names["scans"][-1], units="mm")
    np.testing.assert_allclose(answers[-1]["dense"], alone.dense, atol=1e-6)
    assert names["examine"](np.eye(3), [[0, 1, 2]])["status"] == "failed"
    assert capfd.readouterr() == ("", "")
