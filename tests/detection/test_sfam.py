from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize

import fastlm
from fastlm.core.texture import Texture, UvMap
from fastlm.detection.pose.face import find_face
from fastlm.detection.sfam.appearance import instance, learn_appearance
from fastlm.detection.sfam.classifying import classify
from fastlm.detection.sfam.fitting import correlated, geometry_meshes, objective
from fastlm.detection.sfam.initial_fit import InitialFit, initial_fit
from fastlm.detection.sfam.maps import front_maps
from fastlm.detection.sfam.neighbours import SCANS_PER_NEIGHBOUR, learn_classifier
from fastlm.detection.sfam.stages import sfam_landmarks
from fastlm.geometry.pca import principal_axes
from fastlm.geometry.range_map import sample
from fastlm.geometry.transforms import move
from fastlm.model.layouts import SfamLayout
from fastlm.simulation import simulate
from fastlm.simulation.capture import COVERED, SEEN
from fastlm.simulation.colour import paint


@cache
def made(seed, occlusion=None):
    one = simulate(fastlm.load_model(), seed, resolution=1.8, occlusion=occlusion)
    return paint(one, np.random.default_rng(seed))


@cache
def face(seed, occlusion=None):
    return find_face(made(seed, occlusion).scan, fastlm.load_model().pose_estimator)


def with_colors(scan, colors):
    return fastlm.Scan(scan.vertices, scan.triangles, colors)


def test_components_keep_95_percent_of_the_variance():
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 4)))[0].T
    rows = np.sqrt([[70], [20], [6], [4]]) * directions
    for same in (rows, np.vstack([rows, np.zeros((50, 40))])):
        modes, deviations = principal_axes(same, 10, 0.95)
        np.testing.assert_allclose(deviations**2, [70, 20, 6], rtol=1e-5)
        np.testing.assert_allclose(np.abs(modes @ directions[:3].T), np.eye(3), atol=1e-5)


def test_an_instance_follows_a_face_up_to_three_sigma():
    rng = np.random.default_rng(0)
    mode, amounts = rng.normal(size=(2, 15, 15)).astype(np.float32), np.float32([-1, 0, 1])
    model = learn_appearance(amounts[:, None, None, None] * mode, np.ones((3, 2)))
    for amount, expected in ((2, 2), (-10, -3)):
        np.testing.assert_allclose(instance(model, amount * mode, np.ones(2)), expected * mode, atol=0.06)


def test_the_fit_reaches_what_nelder_mead_does():
    sfam = fastlm.load_model().sfam
    for seed in range(2):
        maps = front_maps(face(seed), SfamLayout.view)
        rest = initial_fit(sfam, maps)
        centres, meshes = geometry_meshes(sfam, maps, rest)
        function, start = objective(rest, sfam.balance[1] * meshes, centres), np.zeros(len(rest.modes))
        simplex = np.vstack([start, np.eye(len(start))])
        theirs = minimize(
            lambda b, f=function: -f(b),
            start,
            method="Nelder-Mead",
            options={"initial_simplex": simplex, "maxiter": 2000},
        )
        assert function(function.maximise(start)) >= -theirs.fun > function(start)


@pytest.mark.parametrize("textured", [False, True])
def test_the_correlation_alone_recovers_landmarks_from_4_mm_off(textured):
    """Steps 2 to 5, without step 1: the start is the truth, moved aside, and the prior is the model's own."""
    sfam, errors = fastlm.load_model().sfam, []
    modes = sfam.modes[:, : len(sfam.frontal)].astype(np.float32)
    for seed, angle in zip(range(3), (0.5, 2.5, 4.5), strict=True):
        maps = front_maps(face(seed), SfamLayout.view, made(seed).scan if textured else None)
        truth = move(face(seed).pose, sfam.barycentric.on(made(seed).dense))
        start = InitialFit(
            truth + 4 * np.array([np.cos(angle), np.sin(angle), 0]), modes, 0 * sfam.frontal, sfam.frontal
        )
        found = correlated(sfam, maps, start)
        errors.append(np.linalg.norm((found - truth)[:, :2], axis=1).mean())
        assert textured != np.array_equal(found, correlated(sfam, replace(maps, intensity=None), start))
    assert np.mean(errors) < 1.5 and max(errors) < 2.2, errors


def test_sfam_places_the_landmarks():
    for one in map(made, range(3)):
        result = fastlm.detect(one.scan, method="sfam")
        assert np.linalg.norm(result.landmarks.points - one.landmarks.points, axis=1).mean() < 2


def test_a_useless_texture_changes_nothing_and_a_good_one_is_used():
    scan, model = made(0).scan, fastlm.load_model()
    plain = sfam_landmarks(face(0), model).points
    for colors in (None, 0 * scan.colors, np.random.default_rng(0).permutation(scan.colors)):
        np.testing.assert_array_equal(sfam_landmarks(face(0), model, with_colors(scan, colors)).points, plain)
    assert not np.allclose(sfam_landmarks(face(0), model, scan).points, plain, atol=0.05)


def test_intensity_comes_from_a_uv_map_vertex_colours_or_a_cloud():
    scan, found = made(0).scan, face(0)
    heights = np.clip((move(found.pose, scan.vertices)[:, 1] + 128) / 256, 0, 1)
    grey = np.rint(255 * heights)[:, None].repeat(3, axis=1).astype(np.uint8)
    image = np.arange(255, -1, -1, dtype=np.uint8)[:, None, None].repeat(3, axis=2)
    uv_map = UvMap(np.column_stack([0 * heights, heights]), scan.triangles, np.zeros(len(scan.triangles), int))
    points = move(found.pose, [made(0).landmarks[name] for name in ("g", "rh", "chk_l", "pg")] + np.zeros(3))
    for coloured in (
        fastlm.Scan(scan.vertices, scan.triangles, texture=Texture([image], uv_map)),
        with_colors(scan, grey),
        fastlm.Scan(scan.vertices, None, grey),
    ):
        values = sample(front_maps(found, SfamLayout.view, coloured).intensity, SfamLayout.view, points)[0]
        np.testing.assert_allclose(values, points[:, 1] + 127.5, atol=1.5)


def test_the_default_method_decodes_no_texture():
    scan = made(0).scan
    texture = Texture([b""], lambda: pytest.fail("the texture was read"))
    assert fastlm.detect(fastlm.Scan(scan.vertices, scan.triangles, texture=texture)).occlusion_class == "unoccluded"


@pytest.mark.parametrize("method", ["auto", "dense", "sfam"])
@pytest.mark.parametrize(
    ("kind", "name"), [("hand over eye", "eye"), ("hand over mouth", "mouth"), ("glasses", "glasses")]
)
def test_sees_through_an_occluder(kind, name, method):
    pairs = [(fastlm.detect(one.scan, method=method), one) for one in (made(seed, kind) for seed in range(3))]
    errors = np.array([np.linalg.norm(result.landmarks.points - one.landmarks.points, axis=1) for result, one in pairs])
    states = np.array([one.visibility for _, one in pairs])
    assert [result.occlusion_class for result, _ in pairs] == [name] * 3
    assert np.median(errors[states == SEEN]) < 2
    if kind != "glasses":
        listed = np.array([np.isin(one.landmarks.names, result.occluded) for result, one in pairs])
        assert np.median(errors[states == COVERED]) < 7  # a hand stands 20 mm or more in front
        assert listed[states == COVERED].mean() > 0.6


def test_a_model_without_a_classifier_gives_no_class():
    assert fastlm.detect(made(0).scan, model=replace(fastlm.load_model(), classifier=None)).occlusion_class is None


def test_no_real_scan_is_occluded(data):
    for path in sorted((data / "scans").iterdir()):
        if path.suffix in (".obj", ".ply"):
            assert fastlm.detect(path).occlusion_class == "unoccluded", path.name


def test_a_rare_class_can_win_and_no_neighbour_is_one_person():
    shipped, rng = fastlm.load_model().classifier, np.random.default_rng(0)
    centres, labels = rng.normal(size=(2, shipped.neighbours.shape[1])), np.repeat([0, 1], [40, SCANS_PER_NEIGHBOUR])
    features = centres[labels] + rng.normal(0, 0.3, (len(labels), centres.shape[1]))
    shares = np.zeros((len(labels), shipped.patterns.shape[1]))
    classifier = learn_classifier(shipped.regions, features, np.array(["common", "rare"])[labels], shares)
    assert [classify(classifier, centre) for centre in centres] == [0, 1]
    assert np.abs(classifier.neighbours[:, None] - features).mean(axis=2).min() > 0.1


def test_paint_spans_the_skin_tones_and_darkens_the_pupils():
    one = made(2)
    cheek, pupil = one.landmarks["chk_l"], (one.landmarks["ps_l"] + one.landmarks["pi_l"]) / 2

    def darkest(painted, point):
        return painted.scan.colors[np.linalg.norm(one.scan.vertices - point, axis=1) < 5].mean(axis=1).min()

    light, dark = (paint(one, np.random.default_rng(0), tone=tone) for tone in (0, 1))
    assert darkest(light, cheek) > 3 * darkest(dark, cheek)
    assert darkest(light, pupil) < darkest(light, cheek) / 2
