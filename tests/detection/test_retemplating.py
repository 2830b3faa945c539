import pickle
from dataclasses import replace

import h5py
import numpy as np
import pytest

import fastlm
from fastlm.cohort import study
from fastlm.geometry.transforms import FLIP, move
from fastlm.simulation import simulate
from tests.reference.templates import coarse_template
from tests.reference.true_results import any_pose, run


@pytest.fixture(scope="module")
def person():
    return simulate(fastlm.load_model(), 1, resolution=2.0)


@pytest.fixture(scope="module")
def model():
    return fastlm.load_model().with_template(coarse_template()[0])


def test_each_row_lands_on_its_own_place_and_the_landmarks_stay(model, person):
    template, barycentric = coarse_template()
    result, plain = fastlm.detect(person.scan, model=model), fastlm.detect(person.scan)
    assert np.array_equal(result.triangles, template.triangles) and result.landmarks == plain.landmarks
    assert result.template_id == model.output_template.id != plain.template_id
    assert np.linalg.norm(result.dense - barycentric.on(plain.dense), axis=1).mean() < 1.5
    assert np.linalg.norm(result.dense - barycentric.on(person.dense), axis=1).mean() < 2.5
    assert (result.observed == (barycentric.on(plain.observed) > 0.9)).mean() > 0.9


def test_a_symmetric_template_gets_its_mirror_map_and_another_gets_none(model):
    vertices, mirror = model.mean_face.vertices, model.output_template.mirror
    np.testing.assert_allclose(vertices[mirror] * FLIP, vertices, atol=0.01)
    assert fastlm.load_model().with_template(coarse_template(symmetric=False)[0]).output_template.mirror is None


def test_a_part_of_the_mean_face_gives_exactly_those_points(person):
    shipped = fastlm.load_model()
    own = shipped.template
    nose = own.triangles[(np.linalg.norm(own.vertices, axis=1) < 25)[own.triangles].all(axis=1)]
    rows, triangles = np.unique(nose, return_inverse=True)
    cropped = shipped.with_template(fastlm.Scan(own.vertices[rows], triangles.reshape(-1, 3)))
    result, plain = fastlm.detect(person.scan, model=cropped), fastlm.detect(person.scan)
    np.testing.assert_allclose(result.dense, plain.dense[rows], atol=1e-3)
    assert np.array_equal(result.observed, plain.observed[rows])


def test_a_whole_face_in_metres_is_not_taken_for_a_speck_on_the_nose_tip():
    shipped = fastlm.load_model()
    model = shipped.with_template(fastlm.Scan(shipped.template.vertices / 1000, shipped.template.triangles))
    assert np.linalg.norm(model.mean_face.vertices - shipped.template.vertices, axis=1).mean() < 1.5


def test_vertices_beyond_the_edge_follow_the_face_and_are_never_observed(person):
    shipped = fastlm.load_model()
    crown = np.array([[0, 125, -90], [-20, 120, -90], [20, 120, -90]])
    count = len(shipped.template.vertices)
    vertices, triangles = np.vstack([shipped.template.vertices, crown]), shipped.template.triangles
    model = shipped.with_template(fastlm.Scan(vertices, np.vstack([triangles, count + np.arange(3)])))
    far = any_pose(3, 0.001)
    far[:3, 3] = 5000
    result = fastlm.detect(fastlm.Scan(move(far, person.scan.vertices), person.scan.triangles), model=model)
    assert not result.observed[count:].any() and result.observed.any()
    placed = move(person.pose @ np.linalg.inv(far), result.dense[count:])
    assert np.linalg.norm(placed - crown, axis=1).max() < 15


def test_it_survives_saving_and_other_changes(model, tmp_path):
    model.save(tmp_path / "model.h5")
    assert fastlm.load_model(tmp_path / "model.h5").digest == pickle.loads(pickle.dumps(model)).digest == model.digest
    assert model.digest != fastlm.load_model().digest
    assert model.with_template(coarse_template()[0]).digest == model.digest
    picked = model.with_landmarks(fastlm.Landmarks(["mine"], model.mean_face.vertices[:1]))
    assert picked.output_template.id == model.output_template.id
    replace(model, output=replace(model.output, mirror=None)).save(tmp_path / "model.h5")
    assert fastlm.load_model(tmp_path / "model.h5").output.mirror is None
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        file["output/triangles"][0, 0] = len(model.mean_face.vertices)
    with pytest.raises(fastlm.ModelError, match="output/triangles names a row"):
        fastlm.load_model(tmp_path / "model.h5")


def test_a_results_file_follows_the_template_into_the_cohort(model, person, tmp_path):
    cohorts = []
    for number, used in enumerate((model, fastlm.load_model())):
        fastlm.detect_many({"a": person.scan}, tmp_path / f"{number}.h5", jobs=1, model=used)
        with fastlm.open_results(tmp_path / f"{number}.h5") as results:
            cohorts.append(study(results))
    assert cohorts[0].gaps.shape == (1, len(model.mean_face.vertices))
    assert cohorts[0].asymmetry == pytest.approx(cohorts[1].asymmetry, rel=0.5)


def test_what_is_no_template_is_refused():
    template, shipped = coarse_template()[0], fastlm.load_model()
    for scan, message in (
        (fastlm.Scan(template.vertices), "needs triangles"),
        (fastlm.Scan(np.vstack([[np.nan] * 3, template.vertices]), template.triangles + 1), "vertex 0 has no position"),
        (fastlm.Scan(np.zeros((200_001, 3)), [[0, 1, 2]]), "at most 200,000"),
        (fastlm.Scan(np.vstack([template.vertices, [9, 9, 9]]), template.triangles), "400 mm from the face"),
        (fastlm.Scan(100 * np.eye(3), [[0, 1, 2]]), "face"),
    ):
        with pytest.raises(fastlm.FastlmError, match=message):
            shipped.with_template(scan)


def test_the_command_holds_the_fit_to_given_landmarks_and_spares_its_input(tmp_path):
    template, path = coarse_template()[0], tmp_path / "template.obj"
    fastlm.write_scan(template, path)
    # A lab whose nose tip is a vertex or two above ours.
    marks = fastlm.detect(template).landmarks
    tip = np.linalg.norm(template.vertices - (0.85 * marks["prn"] + 0.15 * marks["rh"]), axis=1).argmin()
    fastlm.write_landmarks(fastlm.Landmarks(["prn"], template.vertices[[tip]]), tmp_path / "marks.csv")
    said = run("model", "retemplate", path, "--landmarks", tmp_path / "marks.csv", "-o", tmp_path / "model.h5")
    assert f"{len(template.vertices):,} dense points" in said
    model = fastlm.load_model(tmp_path / "model.h5")
    barycentric = model.landmark_set()
    ours = barycentric.on(model.template.vertices)[barycentric.names.index("prn")]
    assert np.linalg.norm(model.mean_face.vertices[tip] - ours) < 0.5
    assert "is an input" in run("model", "retemplate", path, "-o", path, status=2)


def test_meshmonks_template_keeps_its_vertices_and_their_order(data):
    template = fastlm.read_scan(data / "templates" / "meshmonk_template.obj")
    model = fastlm.load_model().with_template(template)
    result = fastlm.detect(fastlm.Scan(move(any_pose(0), template.vertices), template.triangles), model=model)
    assert result.dense.shape == (7160, 3) and np.array_equal(result.triangles, template.triangles)
    assert np.linalg.norm(result.dense - move(any_pose(0), template.vertices), axis=1).mean() < 0.5
    np.testing.assert_allclose(template.vertices[model.output_template.mirror] * FLIP, template.vertices, atol=1e-4)
