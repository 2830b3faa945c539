"""Anny's head from its package, against the array file that the shipped model was trained on."""

from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pytest

from fastlm.core.errors import ModelError
from fastlm.recipe import anny_package
from fastlm.recipe.sources import read_anny

# In mm. The file keeps most shapes as 16-bit floats, and its mean is only near the average adult's head.
NEAR = {"base": 1e-3, "macro_ancestry": 1e-3, "macro_build": 0.02, "local": 0.02, "expression": 0.02, "mean": 0.5}


@pytest.fixture(scope="module")
def stored(data):
    return data / "populations" / "anny_head.npz"


@pytest.fixture(scope="module")
def arrays(stored):
    pytest.importorskip("anny", reason='needs "fastlm[recipe]"')
    return anny_package.anny_arrays()


def test_each_array_is_the_files(arrays, stored):
    with np.load(stored) as file:
        for name, array in arrays.items():
            assert array.shape == file[name].shape, name
            if array.dtype.kind == "f":
                assert abs(array - file[name]).max() < NEAR.get(name, 1e-5), name
            else:
                assert np.array_equal(array, file[name]), name


def test_a_seed_gives_the_same_head(arrays, stored, tmp_path):
    np.savez(tmp_path / "made.npz", **arrays)
    sources = read_anny(tmp_path / "made.npz"), read_anny(stored)
    weights = np.random.default_rng(0).random(len(sources[0].expression_names)) ** 8
    for seed, years in enumerate([0, 3, 12, 30, 85]):
        made, known = (source.draw(np.random.default_rng(seed), years, weights) for source in sources)
        moved = made[0] - known[0]
        assert abs(moved.mean(axis=0)).max() < 0.3  # the origin is the mean's nose tip
        assert abs(moved - moved.mean(axis=0)).max() < 0.02
        assert abs(made[1] - known[1]).max() < 0.02


def test_subdividing_a_cube_gives_catmull_and_clarks_points():
    cube = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    smooth, triangles = anny_package._subdivision(quads)
    points = smooth @ cube
    assert np.allclose(points[:8], cube * 5 / 9)
    assert np.allclose(np.sort(abs(points[8:])), [[0, 0.75, 0.75]] * 12 + [[0, 0, 1]] * 6)
    assert len(triangles) == 48 and (np.linalg.det(points[triangles]) > 0).all()  # all face outwards


def test_a_missing_package_names_the_extra(monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "distribution", missing)
    with pytest.raises(ModelError, match=r"fastlm\[recipe\]"):
        anny_package.anny_arrays()


def test_another_release_is_refused(monkeypatch):
    monkeypatch.setattr(metadata, "distribution", lambda name: SimpleNamespace(version="0.7.0"))
    with pytest.raises(ModelError, match=r"not 0\.7\.0.*fastlm\[recipe\]"):
        anny_package.anny_arrays()
