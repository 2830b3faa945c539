"""Scans as depth cameras and their exporters give them."""

import numpy as np
import pytest
from scipy.sparse import coo_matrix, csgraph

import fastlm
from fastlm.geometry.mesh import edges_of
from fastlm.geometry.transforms import move
from fastlm_kernels.components import connected_parts
from fastlm_kernels.first_rows import first_rows

CAMERA = np.array([0, 0, 450])


def with_strays(vertices, triangles, rng):
    return np.vstack([vertices, rng.uniform(-200, 200, (len(vertices) // 30, 3))]), None


def with_empty_pixels(vertices, triangles, rng):
    return np.vstack([vertices, np.tile(CAMERA, (280_000, 1))]), None


def with_rim_to_camera(vertices, triangles, rng):
    edges, sharing = edges_of(triangles)
    fan = np.column_stack([edges[sharing == 1], np.full((sharing == 1).sum(), len(vertices))])
    return np.vstack([vertices, CAMERA]), np.vstack([triangles, fan])


def in_a_room(vertices, triangles, rng):
    wall = np.mgrid[-3000:3000:25, -2000:2000:25, -3000:-2999].reshape(3, -1).T
    return np.vstack([vertices, wall + rng.normal(0, 5, wall.shape)]), None


@pytest.mark.parametrize("alter", [with_strays, with_empty_pixels, with_rim_to_camera, in_a_room])
def test_what_a_device_adds_moves_no_landmark(simulated, plain, alter):
    vertices, triangles = alter(
        move(plain.pose, simulated.scan.vertices), simulated.scan.triangles, np.random.default_rng(0)
    )
    result = fastlm.detect(fastlm.Scan((vertices - CAMERA) / 1000, triangles))
    moved = 1000 * result.landmarks.points + CAMERA - move(plain.pose, plain.landmarks.points)
    assert result.status == "ok" and np.linalg.norm(moved, axis=1).mean() < 0.5


@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_first_rows_equal_numpys_unique(count):
    keys = np.random.default_rng(count).integers(-6, 6, (count, 3)) << 52
    assert first_rows(keys).tolist() == sorted(np.unique(keys, axis=0, return_index=True)[1])


def test_connected_parts_equal_scipys():
    rng = np.random.default_rng(0)
    triangles, areas = rng.integers(900, size=(300, 3)).astype(np.int32), rng.choice([0.0, 1.0], 300, p=[0.2, 0.8])
    edges = triangles[areas > 0][:, [0, 1, 1, 2]].reshape(-1, 2)
    theirs = csgraph.connected_components(coo_matrix((np.ones(len(edges)), edges.T), (900, 900)), directed=False)[1]
    ours, theirs = connected_parts(triangles, areas, 900), theirs[triangles[:, 0]]
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)
