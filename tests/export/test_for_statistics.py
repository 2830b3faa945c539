"""What goes on to R: symmetric components, pairs, a sheet's columns and text PLY."""

import csv

import numpy as np
import pytest
import trimesh

import fastlm
from fastlm.cohort import align
from fastlm.cohort.symmetry import landmark_partners
from fastlm.geometry.transforms import FLIP
from tests.reference.true_results import any_pose, face, hidden, result_of, run, stored


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    faces = {f"in/p{seed}.ply": result_of(face(seed), any_pose(seed)) for seed in range(4)}
    faces["in/p1.ply"] = hidden(faces["in/p1.ply"], ex_l="covered")
    return stored(tmp_path_factory.mktemp("export") / "results.h5", faces)


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(keepends=True)))


@pytest.mark.parametrize("dense", [[], ["--dense"]])
def test_the_components_are_those_of_aligning_the_faces_with_their_mirror_images(results, tmp_path, dense):
    for name in ("aligned", "symmetric", "asymmetric"):
        run("export", results, "-o", tmp_path / f"{name}.npy", f"--{name}", "--inferred", *dense)
    plain, even, odd = (np.load(tmp_path / f"{name}.npy") for name in ("aligned", "symmetric", "asymmetric"))
    partners = np.arange(plain.shape[1])
    for row in rows(tmp_path / "symmetric_pairs.csv"):
        left, right = int(row["left"]) - 1, int(row["right"]) - 1
        partners[[left, right]] = right, left
        assert even[0, left, 0] > 0 and (dense or row["left_name"] == row["right_name"][:-1] + "l")
    both = np.concatenate([plain, plain[:, partners] * FLIP])
    poses = align(both, reference=even.mean(axis=0)).poses
    faces, images = np.split(both @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3], 2)
    np.testing.assert_allclose(even, (faces + images) / 2, atol=2e-3)
    np.testing.assert_allclose(odd - even.mean(axis=0), (faces - images) / 2, atol=2e-3)


def test_a_component_is_missing_on_both_sides_where_one_is_unseen(results, tmp_path):
    run("export", results, "-o", tmp_path / "even.csv", "--format", "wide-csv", "--symmetric")
    assert [name for name, cell in rows(tmp_path / "even.csv")[1].items() if cell == "NA"][::3] in (
        ["ex_l_x", "ex_r_x"],
        ["ex_r_x", "ex_l_x"],
    )


def test_numbered_landmarks_are_paired_by_their_places():
    mean = np.array([[30.0, 0, 0], [1, -40, 0], [-29, 1, 0], [0, -35, 0]])
    assert landmark_partners("1234", mean).tolist() == [2, 1, 0, 3]
    with pytest.raises(fastlm.ResultsError, match="landmark 1 is off the midline"):
        landmark_partners("12", mean[:2])


@pytest.mark.parametrize("words", [["a.csv"], ["a.csv", "--format", "wide-csv"], ["a.csv", "--dense"], ["a.tps"]])
def test_a_sheet_is_joined_as_clean_numbers_and_safe_text(results, tmp_path, words):
    (tmp_path / "sheet.csv").write_text("id;age;status\nP2;7,5;=1+1\np0;30;case\np1;;case\nzed;1;x\n", "utf-8")
    said = run("export", results, "--subjects", tmp_path / "sheet.csv", "-o", tmp_path / words[0], *words[1:])
    table, status = ("a.csv", "subject_status") if words[0] == "a.csv" else ("a_subjects.csv", "status")
    found = {row["scan"]: (row["age"], row[status]) for row in rows(tmp_path / table)}
    assert list(found.values()) == [("30", "case"), ("", "case"), ("7.5", "'=1+1"), ("", "")]
    assert "line 5 'zed'" in said and "scans with no row: 1 (in/p3.ply)" in said
    if "--dense" not in words:
        assert list(fastlm.formats.read_specimens(tmp_path / words[0])) == list(found)


def test_a_text_ply_holds_the_same_mesh(results, tmp_path):
    run("export", results, "-o", tmp_path, "--dense", "--format", "ascii-ply")
    path = tmp_path / "in" / "p0.ply.ply"
    assert path.read_text("ascii").splitlines()[1] == "format ascii 1.0"
    mesh = trimesh.load(path, process=False)
    with fastlm.open_results(results) as opened:
        np.testing.assert_allclose(mesh.vertices, opened["in/p0.ply"].dense, atol=1e-3)
        np.testing.assert_array_equal(mesh.faces, opened.template.triangles)
