import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from fastlm import ArgumentError
from fastlm.geometry import FastMarcher, farthest_points, fast_march
from tests.reference import marching
from tests.reference.meshes import sheet, sphere

MIDDLE = 41**2 // 2


def mean_error(found, exact):
    return np.mean(np.abs(found - exact)[exact > 0] / exact[exact > 0])


def straight(vertices, source):
    return np.linalg.norm(vertices - vertices[source], axis=1)


def test_great_circles_on_a_sphere():
    vertices, triangles = sphere()
    exact = 50 * np.arccos(np.clip(vertices @ vertices[7] / 2500, -1, 1))
    exact[7] = 0
    assert mean_error(fast_march(vertices, triangles, 7), exact) < 0.004


def test_agrees_with_pygeodesic_on_a_rough_surface():
    geodesic = pytest.importorskip("pygeodesic.geodesic")
    vertices, triangles = sheet(height=lambda x, y: 4 * np.sin(x / 4) * np.cos(y / 5), jitter=0.3)
    exact = geodesic.PyGeodesicAlgorithmExact(vertices, triangles).geodesicDistances(np.array([300]), None)[0]
    assert mean_error(fast_march(vertices, triangles, 300), exact) < 0.005


@pytest.mark.parametrize("shear", [0, 1, 3])
def test_obtuse_triangles(shear):
    vertices, triangles = sheet(jitter=0.2)
    vertices[:, 0] += shear * vertices[:, 1]  # at 3, the largest angles pass 170 degrees
    assert mean_error(fast_march(vertices, triangles, MIDDLE), straight(vertices, MIDDLE)) < 0.01


def test_goes_round_a_hole():
    vertices, triangles = sheet()
    triangles = triangles[np.abs(vertices[triangles].mean(axis=1)).max(axis=1) > 10]
    times = fast_march(vertices, triangles, MIDDLE - 20)
    assert times[MIDDLE + 20] == pytest.approx(20 + 2 * np.hypot(10, 10), rel=0.01)
    assert times[MIDDLE] == np.inf


def test_crosses_an_edge_of_three_sheets():
    vertices, triangles = sheet()
    fin = triangles[(vertices[triangles, 0] >= 0).all(axis=1)]
    fin = np.where(vertices[fin, 0] > 0, fin + len(vertices), fin)
    times = fast_march(np.vstack([vertices, vertices[:, ::-1]]), np.vstack([triangles, fin]), MIDDLE - 15)
    unfolded, right = straight(vertices, MIDDLE - 15), vertices[:, 0] > 0
    np.testing.assert_allclose(times.reshape(2, -1)[:, right], [unfolded[right]] * 2, rtol=0.002)


def test_a_speed_that_grows_with_height_bends_the_paths_into_circles():
    vertices, triangles = sheet()
    speed = vertices[:, 1] + 30
    exact = np.arccosh(1 + straight(vertices, MIDDLE) ** 2 / (2 * speed * speed[MIDDLE]))
    assert mean_error(fast_march(vertices, triangles, MIDDLE, speed), exact) < 0.005


def test_speed_zero_is_a_wall():
    vertices, triangles = sheet()
    times = fast_march(vertices, triangles, MIDDLE, np.where(vertices[:, 0] == 5, 0, 2))
    np.testing.assert_array_equal(np.isfinite(times), vertices[:, 0] < 5)
    assert times[MIDDLE - 10] == pytest.approx(5)


def test_several_sources_give_the_nearest():
    vertices, triangles = sheet(jitter=0.2)
    nearest = np.min([straight(vertices, source) for source in (3, 900, 1500)], axis=0)
    assert mean_error(fast_march(vertices, triangles, [3, 900, 1500, 3]), nearest) < 0.002


@given(st.integers(0, 10**6))
def test_any_soup_of_triangles_gives_times_that_no_edge_shortens(seed):
    rng = np.random.default_rng(seed)
    vertices, triangles = rng.integers(0, 4, (30, 3)).astype(float), rng.integers(0, 30, (60, 3))
    vertices[29] = np.nan
    times = fast_march(vertices, triangles, 0)
    assert (times >= 0).all() and times[29] == np.inf
    for a, b, c in triangles:
        if len({a, b, c, 29}) == 4:
            assert times[a] <= times[b] + 1.05 * np.linalg.norm(vertices[a] - vertices[b]) + 0.01


def test_farthest_points_match_whole_marches():
    vertices, triangles = sheet(jitter=0.3)
    marcher = FastMarcher(vertices, triangles)
    assert list(marcher.farthest_points(12, start=5)) == marching.farthest_points(marcher.march, 12, 5)


def test_no_vertex_is_farther_from_the_samples_than_they_are_apart():
    vertices, triangles = sheet(jitter=0.3)
    samples = vertices[farthest_points(vertices, triangles, 150)]
    # Where two samples' regions meet, a front moves along edges, which costs up to half an edge.
    assert np.linalg.norm(vertices[:, None] - samples, axis=2).min(axis=1).max() < pdist(samples).min() + 0.5


def test_half_the_speed_gives_four_times_the_samples():
    vertices, triangles = sheet(81, jitter=0.3)
    slow = vertices[:, 0] < 0
    assert slow[farthest_points(vertices, triangles, 400, np.where(slow, 0.5, 1))].mean() == pytest.approx(
        0.8, abs=0.04
    )


def test_samples_reach_every_piece_and_never_repeat():
    vertices, triangles = sheet(5)
    vertices, triangles = np.vstack([vertices, vertices, [[9, 9, 9]]]), np.vstack([triangles, triangles + 25])
    assert farthest_points(vertices, triangles, 2)[1] >= 25
    assert sorted(farthest_points(np.zeros_like(vertices), triangles, 50, start=[3, 30])) == list(range(50))
    with pytest.raises(ArgumentError, match="only 50 vertices"):
        farthest_points(vertices, triangles, 51)
    with pytest.raises(ArgumentError, match="vertex 50, which has speed 0 or no triangle"):
        farthest_points(vertices, triangles, 5, start=50)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sources": 25}, "holds 25, but the vertices are numbered from 0 to 24"),
        ({"sources": -1}, "holds -1"),
        ({"sources": 1.5}, "holds 1.5"),
        ({"sources": []}, "must be a vertex number"),
        ({"speed": np.ones(3)}, r"shape \(25,\), not \(3,\)"),
        ({"speed": -1}, "not negative"),
        ({"speed": np.nan}, "finite"),
        ({"triangles": [[0, 1, 99]]}, "uses vertex 99"),
        ({"triangles": None}, "no triangles"),
        ({"vertices": np.zeros((25, 2))}, r"shape \(n, 3\)"),
    ],
)
def test_wrong_arguments(change, message):
    vertices, triangles = sheet(5)
    with pytest.raises(ArgumentError, match=message):
        fast_march(**{"vertices": vertices, "triangles": triangles, "sources": 0, **change})
