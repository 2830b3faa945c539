"""Each stage of the builder, on faces whose correspondence is known."""

import numpy as np
import pytest

from fastlm import load_model
from fastlm.detection.registration.dense import fit_dense
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh, edges_of
from fastlm.geometry.transforms import compose, move, rotation
from fastlm.training.building import statistics
from fastlm.training.building.chart import chart_map, extended, from_chart, grid_mesh, thumbnail, to_chart
from fastlm.training.building.corresponding import Correspondence, through_deformation, through_grid
from fastlm.training.building.deforming import deformation_of
from fastlm.training.building.matching import agreeing, match_seeds
from fastlm.training.building.reference import common_region, most_typical, reference_of
from fastlm.training.building.sampling import seed_points
from fastlm.training.building.skin import skin_limit, skin_of

POSE = compose(1.03 * rotation([0.03, -0.05, 0.02]), [2, -3, 1])


def gap(a, b):
    return np.linalg.norm(a - b, axis=-1).mean()


def warped(points):
    """Another face: posed otherwise, and with its mouth 4 mm lower."""
    near_mouth = np.exp(-((points - [0, -35, -15]) ** 2).sum(axis=1, keepdims=True) / (2 * 22**2))
    return move(POSE, points + near_mouth * [0, -4, 0])


@pytest.fixture(scope="module")
def face():
    return Mesh.of(load_model().template.vertices, load_model().template.triangles)


@pytest.fixture(scope="module")
def reference(face):
    ranges = chart_map(face)
    return reference_of(extended(ranges), np.isfinite(ranges), 2000, 1000)


def test_the_chart_is_one_to_one(face):
    charted = to_chart(face.vertices)
    np.testing.assert_allclose(from_chart(charted, charted[:, 2]), face.vertices, atol=1e-3)


def test_seeds_crowd_on_the_nose_and_stay_in_the_crop(face):
    mesh = grid_mesh(chart_map(face), 1)
    seeds = mesh.vertices[seed_points(mesh, 1000)]
    nose, cheek = ((np.linalg.norm(seeds - centre, axis=1) < 15).sum() for centre in ([0, -3, -8], [45, -10, -35]))
    assert nose > 2 * cheek > 0 and np.linalg.norm(seeds, axis=1).max() < 90


def test_the_template_is_one_sheet_of_distinct_points(reference):
    mesh = reference.mesh
    edges, sharers = edges_of(mesh.triangles)
    assert len(np.unique(mesh.vertices, axis=0)) == len(np.unique(mesh.triangles)) == 3000
    assert len(mesh.vertices) - len(edges) + len(mesh.triangles) == 1 and sharers.max() == 2


def test_matching_and_both_propagations_follow_a_known_warp(face, reference):
    other, seeds = Mesh.of(warped(face.vertices), face.triangles), reference.mesh.vertices[: reference.seeds]
    matches = match_seeds(seeds, reference.maps, chart_map(other))
    rows = np.flatnonzero(agreeing(seeds, matches))
    assert len(rows) > len(seeds) / 2 and gap(matches[rows], warped(seeds[rows])) < 1.2
    truth = warped(reference.mesh.vertices)
    papers = gap(through_grid(reference, rows, matches[rows], chart_map(other)).points, truth)
    refined = through_deformation(deformation_of(reference.mesh), rows, matches[rows], SurfaceIndex(other))
    assert gap(refined.points, truth) < 0.6 and gap(refined.points, truth) < papers < 0.6 * gap(
        reference.mesh.vertices, truth
    )


def test_matches_that_disagree_with_their_neighbours_are_rejected():
    rng = np.random.default_rng(0)
    seeds = rng.uniform(-50, 50, (300, 3))
    matches = 1.02 * seeds + 7
    matches[:80] += rng.choice([-1, 1], (80, 3)) * rng.uniform(5, 30, (80, 3))
    matches[80] = np.nan
    np.testing.assert_array_equal(agreeing(seeds, matches), np.arange(300) > 80)
    assert not agreeing(seeds, seeds + rng.uniform(-40, 40, seeds.shape)).any()


def test_hair_is_cut_and_an_odd_nose_is_not(face):
    hair, nose = face.vertices[:, 1] > 80, np.linalg.norm(face.vertices, axis=1) < 12
    vertices = face.vertices + np.outer(hair | nose, [0, 0, 12])
    skin = skin_of(Mesh.of(vertices, face.triangles), skin_limit(face)).vertices
    assert skin[np.abs(skin[:, 0]) < 20, 1].max() <= 80 and skin[:, 2].max() > 11


def test_the_first_face_is_whole_and_typical_and_the_region_is_what_most_scans_saw(face):
    whole = chart_map(face)
    browless = np.where(np.arange(len(whole))[:, None] > 200, np.nan, whole)
    maps = [thumbnail(one) for one in (browless, browless + 5, browless - 1, browless + 1, whole)]
    region = common_region(maps, whole, None)
    assert region[190].any() and not region[210].any()
    assert most_typical(maps, np.isfinite(whole)) == 4


@pytest.mark.parametrize("most_modes", [250, 10])
def test_modes_hold_98_percent_of_the_energy(monkeypatch, most_modes):
    monkeypatch.setattr(statistics, "MOST_MODES", most_modes)  # at 10, the way for very many faces is taken
    rng = np.random.default_rng(0)
    base, modes = rng.normal(0, 50, (200, 3)), rng.normal(size=(12, 200, 3)) * 0.6 ** np.arange(12)[:, None, None]
    shapes = base + np.tensordot(rng.normal(size=(60, 12)), modes, 1)
    faces = [Correspondence(move(compose(rotation(rng.normal(0, 0.05, 3))), one), np.ones(200, bool)) for one in shapes]
    mean = statistics.mean_face(faces)
    found = (statistics.shape_modes(faces, mean) ** 2).sum(axis=(1, 2))
    variances = np.linalg.svd((shapes - shapes.mean(axis=0)).reshape(60, -1), compute_uv=False) ** 2 / 59
    assert variances[: len(found) - 1].sum() < 0.98 * variances.sum() <= variances[: len(found)].sum()
    np.testing.assert_allclose(found, variances[: len(found)], rtol=0.05)


@pytest.mark.parametrize(("leftmost", "limit"), [(-999, 1.0), (-15, 1.8)])
def test_the_dense_fit_recovers_a_face_of_the_model_even_from_one_side(face, leftmost, limit):
    model = load_model()
    weights = np.random.default_rng(0).normal(0, 0.8, len(model.shape.modes))
    truth = move(POSE, face.vertices + np.tensordot(weights, model.shape.modes, 1))
    kept = (face.vertices[face.triangles, 0] > leftmost).all(axis=1)
    assert gap(fit_dense(SurfaceIndex(Mesh.of(truth, face.triangles[kept])), model), truth) < limit
