import numpy as np
import pytest
from scipy.interpolate import griddata
from scipy.spatial import Delaunay

from fastlm import ArgumentError
from fastlm.geometry import interpolate_grid
from tests.reference.meshes import sheet, sphere


@pytest.mark.parametrize("shift", [0, 1e6])
def test_equals_scipys_griddata(shift):
    vertices = sheet(height=lambda x, y: 3 * np.sin(x / 3) + y, jitter=0.3)[0]
    centres = np.array([[1.3, -2.7], [19.1, 5.2]])
    found = interpolate_grid(vertices + shift, Delaunay(vertices[:, :2]).simplices, centres + shift, (5, 8), 0.7)
    y, x = np.mgrid[-2:3, -3.5:4] * 0.7
    expected = [griddata(vertices[:, :2], vertices[:, 2], (x + a, y + b)) for a, b in centres]
    np.testing.assert_allclose(found - shift, expected, atol=1e-4)


def test_many_grids_on_and_off_a_coarse_surface_equal_griddata():
    rng = np.random.default_rng(0)
    vertices, centres = rng.uniform(-30, 30, (40, 3)), rng.uniform(-40, 40, (150, 2))
    found = interpolate_grid(vertices, Delaunay(vertices[:, :2]).simplices, centres, 3, 2.0)
    nodes = centres[:, None, None] + np.stack(np.meshgrid([-2, 0, 2], [-2, 0, 2]), axis=-1)
    np.testing.assert_allclose(found, griddata(vertices[:, :2], vertices[:, 2], nodes), atol=1e-2)


@pytest.mark.parametrize("cloud", [False, True])
def test_sees_the_top_of_a_closed_surface(cloud):
    vertices, triangles = sphere()
    y, x = np.mgrid[-7:8, -7:8]
    found = interpolate_grid(vertices, None if cloud else triangles, [0, 0, 99])
    np.testing.assert_allclose(found, np.sqrt(2500 - x * x - y * y), atol=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"centres": [1]}, "centres must have shape"),
        ({"centres": [np.nan, 0]}, "finite"),
        ({"shape": (1, 2, 3)}, "rows and columns"),
        ({"shape": 0}, "at least 1"),
        ({"shape": 10**6}, "exceed the limit"),
        ({"spacing": 0}, "spacing must be a positive number"),
    ],
)
def test_wrong_arguments(change, message):
    with pytest.raises(ArgumentError, match=message):
        interpolate_grid(*sheet(5), **{"centres": [0, 0], **change})
