import numpy as np
import pytest

from fastlm import ArgumentError
from fastlm.geometry import curvature
from tests.reference.meshes import sheet, sphere, torus


@pytest.mark.parametrize("scale", [0.1, 8.0, 12.0, None])
def test_sphere(scale):
    found = curvature(*sphere(5), scale)
    np.testing.assert_allclose(found.mean, 1 / 50, rtol=0.005)
    np.testing.assert_allclose(found.gaussian, 1 / 2500, rtol=0.01)
    np.testing.assert_allclose(found.curvedness, 1 / 50, rtol=0.005)


def test_torus():
    vertices, triangles, round_axis = torus()
    found = curvature(vertices, triangles, 3.0)
    np.testing.assert_allclose(found.principal[:, 0], 1 / 12, atol=0.003)
    np.testing.assert_allclose(found.principal[:, 1], round_axis, atol=0.004)


def test_saddle_up_to_the_border():
    vertices, triangles = sheet(height=lambda x, y: x * y / 40, jitter=0.3)
    x, y = vertices[:, :2].T / 40
    errors = np.abs(curvature(vertices, triangles).gaussian * (40 * (1 + x * x + y * y)) ** 2 + 1)
    assert np.median(errors) < 0.03 and errors.max() < 0.3


def test_a_larger_scale_averages_noise_away():
    vertices, triangles = sphere(5)
    vertices += np.random.default_rng(0).normal(0, 0.2, vertices.shape)
    fine, coarse = (np.abs(curvature(vertices, triangles, scale).mean * 50 - 1).mean() for scale in (4, 14))
    assert coarse < 0.08 < fine


def test_the_sign_follows_most_of_the_winding():
    vertices, triangles = sphere(3)
    expected = curvature(vertices, triangles).mean
    for share, sign in [(0.3, 1), (0.7, -1), (1, -1)]:
        turned = np.random.default_rng(0).random((len(triangles), 1)) < share
        mixed = np.where(turned, triangles[:, ::-1], triangles)
        np.testing.assert_allclose(curvature(vertices, mixed).mean, sign * expected, rtol=0.03)


def test_a_sheet_close_by_stays_out_of_the_fit():
    vertices, triangles = sheet()
    bowl = sheet(height=lambda x, y: 0.5 + (x * x + y * y) / 20)[0]
    found = curvature(np.vstack([vertices, bowl]), np.vstack([triangles, triangles + len(vertices)]), 5.0)
    np.testing.assert_allclose(found.curvedness[: len(vertices)], 0, atol=1e-9)


def test_units_and_position_do_not_matter():
    vertices, triangles = sheet(height=lambda x, y: 3 * np.sin(x / 5), jitter=0.3)
    in_metres = curvature(vertices / 1000 + 7, triangles)
    np.testing.assert_allclose(in_metres.mean / 1000, curvature(vertices, triangles).mean, atol=1e-7)


def test_vertices_without_a_surface_are_nan():
    vertices, triangles = sheet(9)
    vertices = np.vstack([vertices, np.eye(3), [[5, 5, 5]]])
    vertices[40] = np.nan
    missing = np.isnan(curvature(vertices, np.vstack([triangles, [81, 82, 83]])).mean)
    assert list(np.flatnonzero(missing)) == [40, 81, 82, 83, 84]


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, "3"])
def test_wrong_scale(scale):
    with pytest.raises(ArgumentError, match="scale must be a positive number"):
        curvature(*sheet(5), scale)
