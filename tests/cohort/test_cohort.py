import csv
from dataclasses import replace

import h5py
import numpy as np
import pytest

import fastlm
from fastlm.batch.store import ResultsWriter, Source, StoredTemplate
from fastlm.cohort import align_results, study
from fastlm.cohort.colours import RAISED, SUNKEN
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, move
from fastlm.measuring.asymmetry import Mirror
from fastlm.simulation import Scanner, draw_head, scan_head
from fastlm.simulation.head import bell
from fastlm_kernels.normals import vertex_normals
from fastlm_schema import cohort as schema
from tests.reference.true_results import any_pose, face, header, result_of, run, stored

BULGE = 3.0  # mm


def symmetric(seed):
    return (face(seed) + face(seed)[header().template.mirror] * FLIP) / 2


def bulged(dense, width=12):
    """(the face with a swelling on its left cheek, the row of the swelling's top)."""
    top = np.linalg.norm(dense - result_of(dense).landmarks["chk_l"], axis=1).argmin()
    normal = vertex_normals(dense.astype(np.float32), header().template.triangles)[top]
    return dense + BULGE * bell(dense, dense[top], width)[:, None] * normal, top


def table(path):
    return {row["scan"]: row for row in csv.DictReader(path.read_text().splitlines())}


@pytest.mark.parametrize("mirror", [True, False])
@pytest.mark.parametrize("width", [8, 20])
def test_a_symmetric_face_scores_nothing_and_a_bulge_shows_at_its_place_and_size(mirror, width):
    prepared, (swollen, top) = Mirror(header(mirror).template), bulged(symmetric(0), width)
    seen = np.ones(len(swollen), bool)
    assert prepared.asymmetry(move(any_pose(0), symmetric(0)), seen).score < 0.01
    gaps = prepared.asymmetry(move(any_pose(1), swollen), seen).gaps
    assert np.linalg.norm(swollen[gaps.argmax()] - swollen[top]) < 3
    assert gaps[top] == pytest.approx(BULGE, abs=0.15)
    assert gaps[header().template.mirror[top]] == pytest.approx(-BULGE, abs=0.15)


def test_a_template_with_no_mirror_map_and_either_winding_gives_the_same():
    own, (swollen, top) = header().template, bulged(symmetric(0))
    # Each vertex slides a third of the way into one of its triangles, so that none has a partner.
    beside = np.zeros((len(own.vertices), 3), int)
    beside[own.triangles.ravel()] = own.triangles.repeat(3, axis=0)

    def slid(points):
        return (2 * points + points[beside].mean(axis=1)) / 3

    prepared = Mirror(StoredTemplate("slid", slid(own.vertices), own.triangles[:, ::-1]))
    seen = np.ones(len(swollen), bool)
    assert prepared.asymmetry(slid(symmetric(0)), seen).score < 0.05
    assert prepared.asymmetry(slid(swollen), seen).gaps[top] == pytest.approx(BULGE, abs=0.15)


def test_only_what_is_seen_on_both_sides_counts():
    prepared, (swollen, top) = Mirror(header().template), bulged(symmetric(0), 6)
    found = prepared.asymmetry(swollen, np.linalg.norm(swollen - swollen[top], axis=1) > 25)
    assert found.score < 0.01 and np.isnan(found.gaps[[top, header().template.mirror[top]]]).all()
    assert np.isnan(prepared.asymmetry(swollen, swollen[:, 0] > -1).score)


def test_asymmetry_survives_scanning_and_detection(tmp_path):
    model, (swollen, top) = fastlm.load_model(), bulged(symmetric(2))
    head, scans = draw_head(model, np.random.default_rng(2)), {}
    for name, dense in {"even": symmetric(2), "swollen": swollen}.items():
        shaped = replace(head, mesh=Mesh.of(dense, model.template.triangles), dense=dense, size=1.0)
        scanner, rng = Scanner(), np.random.default_rng(0)
        scans[name] = scan_head(shaped, scanner, rng, hair=False, clothes=False).scan
    fastlm.detect_many(scans, tmp_path / "results.h5", jobs=1)
    with fastlm.open_results(tmp_path / "results.h5") as results:
        cohort = study(results)
    assert cohort.asymmetry[0] < 0.3 < cohort.asymmetry[1]
    near = np.linalg.norm(swollen - swollen[top], axis=1) < 4
    assert np.nanmean(cohort.gaps[1, near]) == pytest.approx(BULGE, abs=0.5)


def test_frames_and_units_do_not_matter_and_a_doubtful_scale_gives_no_length(tmp_path):
    results = {
        "a": result_of(face(0), any_pose(0)),
        "b": result_of(face(0), any_pose(1, 1000), mm_per_unit=1000.0),
        "c": result_of(0.6 * face(0), any_pose(2, 10), mm_per_unit=10.0, scale_source="stated"),
    }
    size = np.linalg.norm(face(0) - face(0).mean(axis=0, dtype=float))
    with fastlm.open_results(stored(tmp_path / "results.h5", results)) as opened:
        cohort = study(opened)
        np.testing.assert_allclose(cohort.sizes, size * np.array([1, np.nan, 0.6]), rtol=1e-5)
        np.testing.assert_allclose(cohort.asymmetry, cohort.asymmetry[0] * np.array([1, np.nan, 0.6]), rtol=0.02)
        assert cohort.distances.max() < 1e-3 and not cohort.outliers.any()
        assert list(align_results(opened, scaling=False).left_out) == ["b"]
        unscaled = align_results(opened, scaling=False, units="m")
        np.testing.assert_allclose(unscaled.points[2], 0.6 * unscaled.points[1], atol=1e-4)
        np.testing.assert_allclose(move(unscaled.poses[1], results["b"].landmarks.points), unscaled.points[1])
        with pytest.raises(fastlm.ResultsError, match="only guessed"):
            align_results(opened, ["b"], scaling=False)


@pytest.fixture
def people(tmp_path):
    results = {f"site/{seed}.obj": result_of(symmetric(seed), any_pose(seed)) for seed in range(10)}
    results["../swollen"] = result_of(bulged(symmetric(10))[0])
    results["long"] = result_of(symmetric(11) * [0.75, 1.3, 1], reasons=("why",))
    return stored(tmp_path / "results.h5", results)


def test_the_command_writes_tables_arrays_and_maps_that_agree(people, tmp_path):
    out = tmp_path / "out"
    assert "Far from the mean: long\n" in run("cohort", people, "-o", out, "--limit", BULGE, "--no-page")
    faces = table(out / "faces.csv")
    assert {row["scale_source"] for row in faces.values()} == {"guessed"}
    assert (out / "components.csv").read_text().endswith(",guessed\n")
    assert [name for name, row in faces.items() if row["outlier"] == "TRUE"] == ["long"]
    assert [name for name, row in faces.items() if float(row["asymmetry_mm"]) > 0.1] == ["../swollen"]
    with h5py.File(out / "cohort.h5") as file, fastlm.open_results(people) as results:
        sizes = {}
        for name, field in schema.ARRAYS.items():
            field.check(name, file[name], sizes)
        assert list(file["id"].asstr()) == list(faces) and sizes["component"] == 11
        mean = fastlm.read_scan(out / "mean_face.ply").vertices
        for row, (name, numbers) in enumerate(faces.items()):
            scores = [float(numbers[f"pc{k + 1}"]) for k in range(11)]
            rebuilt = mean + np.tensordot(scores, file["components"], 1)
            np.testing.assert_allclose(rebuilt, move(file["pose"][row], results[name].dense), atol=0.01)
    marks = fastlm.read_landmarks(out / "mean_landmarks.csv")
    assert abs(marks["prn"][0]) < 0.1 and marks["ex_l"][0] > 30 and marks["n"][1] > marks["gn"][1]
    top, colours = bulged(symmetric(10))[1], fastlm.read_scan(out / "asymmetry" / "..%2Fswollen.ply").colors
    np.testing.assert_allclose(colours[[top, header().template.mirror[top]]], [RAISED, SUNKEN], atol=12)


def test_a_rerun_leaves_no_map_of_a_face_that_is_gone(people, tmp_path):
    out = tmp_path / "out"
    run("cohort", people, "-o", out, "--no-page")
    assert (out / "asymmetry" / "long.ply").exists()
    run("cohort", people, "-o", out, "--only-ok", "--landmarks", "--no-scaling", "--components", 2)
    assert len(list(out.rglob("asymmetry/**/*.ply"))) == len(table(out / "faces.csv")) == 11


def test_neither_a_scan_nor_a_users_file_is_overwritten(tmp_path):
    scan = tmp_path / "out" / "mean_face.ply"
    with ResultsWriter(tmp_path / "results.h5", header()) as writer:
        writer.put("a", result_of(face(0)), Source(path=str(scan)))
    run("cohort", tmp_path / "results.h5", "-o", tmp_path / "out")
    assert "is an input" in run("cohort", tmp_path / "results.h5", "-o", tmp_path / "out", status=2)
    (tmp_path / "faces.csv").write_text("mine")
    assert "faces.csv" in run("cohort", tmp_path / "results.h5", "-o", tmp_path, status=2)
    assert (tmp_path / "faces.csv").read_text() == "mine" and not (tmp_path / "cohort.h5").exists()


def test_a_point_that_one_face_shows_has_no_spread():
    results = {str(seed): result_of(face(seed)) for seed in range(6)}
    chin = header().template.vertices[:, 1] < -60
    results |= {name: replace(results[name], observed=~chin) for name in "12345"}
    mean, spread = study(results).gap_moments()
    assert np.isfinite(mean[chin]).any() and np.isnan(spread[chin]).all() and np.nanmedian(spread) > 0
