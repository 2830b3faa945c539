import numpy as np
import pytest
import trimesh

import fastlm
from fastlm.core.texture import Texture, UvMap
from fastlm.geometry.transforms import compose, rotation
from fastlm.review import surface
from fastlm.review.surface import Surface
from fastlm_kernels.merge_vertices import merge_vertices
from fastlm_kernels.shading_normals import shading_normals
from tests.reference.review import first_hit

BALL = trimesh.creation.icosphere(3, 50.0)
POINTS, TRIANGLES = np.array(BALL.vertices), np.array(BALL.faces, np.int32)


@pytest.mark.parametrize("seed", range(3))
def test_rays_meet_a_tangle_where_a_plain_solver_says(seed):
    rng = np.random.default_rng(seed)
    shift = rng.normal(0, 1e6, 3)  # map coordinates
    scan = fastlm.Scan(rng.normal(size=(90, 3)) + shift, np.arange(90).reshape(-1, 3))
    linear = 40 * rotation(rng.normal(size=3))
    shown, hits = Surface(scan, compose(linear, -linear @ shift)), 0
    for origin, direction in rng.normal(size=(60, 2, 3)):
        found, wanted = shown.meet(origin + shift, direction), first_hit(scan, origin + shift, direction)
        assert (found is None) == (wanted is None)
        hits += found is not None
        assert found is None or np.linalg.norm(found - wanted) < 1e-4
    assert 10 < hits < 60


def test_no_ray_slips_through_a_vertex_or_an_edge():
    shown = Surface(fastlm.Scan(POINTS, TRIANGLES), np.eye(4))
    corners = shown.mesh.vertices.astype(float)
    for point in (*corners[::9], *corners[shown.mesh.triangles[::17, :2]].mean(axis=1)):
        assert np.allclose(shown.meet(2 * point, -point), point, atol=1e-4)


def test_merged_vertices_are_their_cubes_means():
    points = POINTS.astype(np.float32)
    means, kept, sources = merge_vertices(points, TRIANGLES, 17.0)
    cubes = np.unique(np.floor(points / 17.0), axis=0, return_inverse=True)[1].ravel()
    wanted = np.array([points[cubes == cube].mean(axis=0) for cube in range(cubes.max() + 1)])
    assert sources.tolist() == [row for row, corners in enumerate(cubes[TRIANGLES]) if len({*corners}) == 3]
    assert len(means) == len(wanted) and np.allclose(means[kept], wanted[cubes[TRIANGLES[sources]]], atol=1e-4)


def test_normals_ignore_the_winding():
    mixed = np.where(np.random.default_rng(0).random((len(TRIANGLES), 1)) < 0.5, TRIANGLES, TRIANGLES[:, ::-1])
    normals = shading_normals(POINTS.astype(np.float32), mixed)[:, :3] / 127
    assert np.abs((normals * POINTS / 50).sum(axis=1)).min() > 0.98


def test_each_corner_keeps_its_place_in_its_own_image():
    rng = np.random.default_rng(0)
    corners, images = rng.integers(0, 50, TRIANGLES.shape), rng.integers(-1, 2, len(TRIANGLES))
    uv_map = UvMap(rng.random((50, 2)), corners, images)
    texture = Texture([np.zeros((2, 2, 3), np.uint8)] * 2, uv_map)
    drawing = Surface(fastlm.Scan(POINTS, TRIANGLES, texture=texture), np.eye(4)).drawing
    order, drawn = np.argsort(images, kind="stable"), drawing["triangles"]
    assert drawing["runs"] == [(image, (images == image).sum()) for image in (-1, 0, 1)]
    assert np.allclose(drawing["vertices"][drawn], POINTS[TRIANGLES[order]], atol=1e-4)
    assert np.allclose(drawing["uv"].reshape(-1, 2)[drawn], uv_map.uv[corners[order]])


@pytest.mark.parametrize("kind", ["cloud", "colors", "texture"])
def test_a_simplified_scan_keeps_its_colours(monkeypatch, kind):
    monkeypatch.setattr(surface, "MOST_DRAWN", 500)
    colors = np.where(POINTS[:, :1] > 0, [255, 0, 0], [0, 0, 255]).astype(np.uint8)
    scan = fastlm.Scan(POINTS, None if kind == "cloud" else TRIANGLES, None if kind == "texture" else colors)
    if kind == "texture":
        image = np.repeat([[[0, 0, 255], [255, 0, 0]]], 50, axis=1).astype(np.uint8)
        scan = scan.with_texture(Texture([image], UvMap(POINTS[:, :2] / 101 + 0.5, TRIANGLES, 0 * TRIANGLES[:, 0])))
    drawing = Surface(scan, np.eye(4)).drawing
    rows = np.unique(drawing["triangles"])
    x, red = drawing["vertices"][rows, 0], drawing["colors"][rows, 0]
    assert drawing["simplified"] and (red[x > 15] == 255).all() and (red[x < -15] == 0).all()
