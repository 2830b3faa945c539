import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay, KDTree

from fastlm.detection.registration.correspondences import correspondences
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.cloud import cloud_triangles
from fastlm.geometry.mesh import Mesh, crop, edges_of
from fastlm.geometry.transforms import compose, move, rotation
from fastlm_kernels.diffuse import diffuse
from fastlm_kernels.folds import fold_corners, relax
from fastlm_kernels.kd_tree import NEIGHBOURS, build_tree, nearest_neighbours
from fastlm_kernels.lanes import WIDTH
from fastlm_kernels.normals import vertex_normals
from fastlm_kernels.sample_surface import running_areas, sample_surface
from fastlm_kernels.surface_nets import surface_nets
from tests.reference import surfaces

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.sampled_from([0.3, 3.0, 30.0]), st.sampled_from([1.0, 6.0, 1e4]))
def test_closest_points_are_those_of_a_search_of_every_triangle(seed, size, reach):
    rng = np.random.default_rng(seed)
    vertices, triangles = surfaces.soup(rng, 60, size)
    queries = rng.uniform(-15, 35, (25, 3))
    closest = SurfaceIndex(Mesh(vertices, triangles)).closest(queries, reach)
    expected = surfaces.distances(vertices, triangles, queries)
    assert np.array_equal(closest.found, expected < reach)
    assert np.linalg.norm(closest.points - queries, axis=1) == pytest.approx(expected * closest.found, abs=2e-3)
    rebuilt = np.einsum("nc,nck->nk", closest.weights, vertices[triangles[closest.triangles]])
    assert rebuilt[closest.found] == pytest.approx(closest.points[closest.found], abs=1e-4)


def test_closest_points_on_a_fine_mesh_from_near_and_far():
    ball, rng = trimesh.creation.icosphere(3, 50), np.random.default_rng(0)
    queries = ball.vertices[:300] * (1 + rng.normal(size=(300, 1)) * rng.choice([0.002, 0.05, 0.5], (300, 1)))
    queries += rng.normal(size=(300, 3))
    closest = SurfaceIndex(mesh := Mesh.of(ball.vertices, ball.faces)).closest(queries, np.inf)
    expected = surfaces.distances(mesh.vertices, mesh.triangles, queries)
    assert np.linalg.norm(closest.points - queries, axis=1) == pytest.approx(expected, abs=2e-3)


def test_closest_points_on_a_flat_triangle_and_for_a_query_that_is_not_finite():
    line = Mesh.of([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]])
    closest = SurfaceIndex(line).closest(np.array([[1.5, 1, 0], [np.nan, 0, 0], [np.inf, 0, 0]]), 5)
    assert closest.found.tolist() == [True, False, False]
    assert closest.points[0] == pytest.approx([1.5, 0, 0])


def test_a_correspondence_needs_a_like_surface_under_the_point():
    square = SurfaceIndex(Mesh.of([[0, 0, 0], [9, 0, 0], [9, 9, 0], [0, 9, 0]], [[0, 1, 2], [0, 3, 2]]))
    points = np.array([[6, 2, 1], [2, 6, -2], [12, 4, 1], [6, 2, 1], [6, 2, 7]], np.float32)
    normals = np.array([[0, 0, 1], [0, 0, 1], [0, 0, 1], [1, 0, 0], [0, 0, 1]], np.float32)
    gaps = correspondences(square, points, normals, 5, 0.5)[1]
    assert gaps == pytest.approx([-1, 2, np.nan, np.nan, np.nan], nan_ok=True)


@given(seeds)
def test_cropping_keeps_the_sound_triangles_that_touch_the_box(seed):
    rng = np.random.default_rng(seed)
    vertices, triangles = rng.uniform(-10, 10, (30, 3)), rng.integers(30, size=(80, 3))
    vertices[0, 1] = np.nan
    pose, box = compose(rotation(rng.normal(size=3)), 1), np.array([[-6.0] * 3, [6] * 3])
    mesh, sources = crop(vertices, triangles, pose, box, 15)
    corners = move(pose, vertices)[triangles]
    edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
    wanted = (np.abs(corners) <= 6).all(axis=2).any(axis=1) & ((edges > 0) & (edges <= 15)).all(axis=1)
    assert np.array_equal(sources, np.flatnonzero(wanted))
    assert mesh.vertices[mesh.triangles] == pytest.approx(corners[wanted], abs=1e-5)
    assert len(mesh.vertices) == len(np.unique(triangles[wanted]))


@given(seeds)
def test_normals_and_folds_follow_the_cross_product(seed):
    rng = np.random.default_rng(seed)
    mesh = Mesh.of(rng.normal(size=(40, 3)), [rng.permutation(40)[:3] for _ in range(25)])
    a, b, c = mesh.vertices[mesh.triangles.T]
    crossed, sums = np.cross(b - a, c - a), np.zeros((40, 3))
    np.add.at(sums, mesh.triangles, crossed[:, None])
    expected = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
    assert vertex_normals(mesh.vertices, mesh.triangles) == pytest.approx(expected, abs=1e-4)
    moved = rng.random(40) < 0.5
    marked = fold_corners(mesh.vertices, mesh.triangles, np.tile(np.float32([0, 0, 1]), (25, 1)), 0.2, moved)
    folded = (crossed[:, 2] <= 0.2 * np.linalg.norm(crossed, axis=1)) & moved[mesh.triangles].any(axis=1)
    assert np.array_equal(np.flatnonzero(marked), np.unique(mesh.triangles[folded]))


def test_a_relaxed_point_takes_on_the_shift_of_its_ring():
    mean, rings = np.random.default_rng(0).random((4, 3), np.float32), np.tile(np.int32([1, 2, 3]), (4, 1))
    points = mean + np.float32([[9, 9, 9], [3, 0, 0], [3, 0, 0], [3, 3, 0]])
    assert relax(points, np.array([0]), mean, rings, 0.5)[0] == pytest.approx(mean[0] + [6, 5, 4.5])


def test_diffusion_is_repeated_averaging():
    rng = np.random.default_rng(0)
    values, rings = rng.random((20, 4), np.float32), rng.integers(20, size=(20, 7), dtype=np.int32)
    expected = values[rings].mean(axis=1)[rings].mean(axis=1)[rings].mean(axis=1)
    assert diffuse(values, rings, 3) == pytest.approx(expected, abs=1e-6)


@given(seeds, st.sampled_from([2, 40, 3000]))
def test_samples_lie_on_the_triangles_in_proportion_to_their_areas(seed, count):
    vertices, triangles = surfaces.soup(np.random.default_rng(seed), count)
    vertices = vertices.astype(float)
    vertices[-1] = np.nan
    areas = np.diff(running_areas(vertices, triangles, np.inf), prepend=0)
    assert areas == pytest.approx(np.nan_to_num(trimesh.triangles.area(vertices[triangles])))
    points, normals = np.empty((2, 300, 3), np.float32)
    sample_surface(vertices, triangles, areas.cumsum(), vertices[0], 2.0, points, normals)
    owners = np.searchsorted(areas.cumsum(), (np.arange(300) + 0.5) * areas.sum() / 300)
    corners, places = vertices[triangles[owners]], points / 2 + vertices[0]
    assert trimesh.triangles.closest_point(corners, places) == pytest.approx(places, abs=1e-3)
    assert normals == pytest.approx(trimesh.triangles.normals(corners)[0], abs=1e-5)


@given(seeds, st.sampled_from([18, 19, 500]))
def test_neighbours_are_those_of_scipys_tree(seed, count):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(count, 3)) * rng.choice([0.01, 1, 100], (count, 1))).astype(np.float32)
    columns, rows = np.pad(points.T, ((0, 0), (0, WIDTH))).copy(), np.arange(count, dtype=np.int32)
    nearest_neighbours(
        columns, *build_tree(columns, rows), neighbours := np.zeros((NEIGHBOURS, count + WIDTH), np.int32)
    )
    distances = np.linalg.norm(points[rows[neighbours[:, :count]]] - points[rows], axis=2)
    assert sorted(rows) == list(range(count))
    assert pytest.approx(KDTree(points).query(points[rows], NEIGHBOURS)[0], rel=1e-3) == distances.T


def test_a_flat_cloud_gets_its_delaunay_triangles_away_from_the_border():
    rng = np.random.default_rng(0)
    flat = (np.indices((14, 14)).reshape(2, -1).T + rng.uniform(-0.3, 0.3, (196, 2))) * 2
    points = np.column_stack([flat, np.zeros(196)]) @ rotation([0.4, 1, 2]).T

    def inner(triangles):
        return {tuple(sorted(row)) for row in triangles if (np.abs(flat[row] - 13) < 10).all()}

    assert inner(cloud_triangles(points)) == inner(Delaunay(flat).simplices)


def test_the_level_set_of_a_ball_is_a_closed_sphere_that_faces_out():
    volume = (np.linalg.norm(np.indices((22, 22, 22)) - 10.3, axis=0) - 8).astype(np.float32)
    vertices, triangles = surface_nets(volume, volume.size)
    assert np.linalg.norm(vertices - 10.3, axis=1) == pytest.approx(8, abs=0.06)
    assert (edges_of(triangles)[1] == 2).all()
    assert trimesh.Trimesh(vertices, triangles).volume == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.03)
