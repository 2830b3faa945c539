import numpy as np
import pytest

from fastlm import Scan
from fastlm.batch.store.signature import same_surface, surface_signature


def surface(seed, unit):
    rng = np.random.default_rng(seed)
    return rng.normal((30, -200, 700), 50, (8000, 3)) / unit, rng.integers(8000, size=(16000, 3))


def alike(one, other):
    return same_surface(surface_signature(Scan(*one)), surface_signature(Scan(*other)))


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_only_the_surface_counts(seed, unit):
    vertices, triangles = whole = surface(seed, unit)
    soup = vertices[triangles.ravel()], np.arange(triangles.size).reshape(-1, 3)
    with_junk = np.vstack([vertices, [[np.nan] * 3, [9, 9, 9]]]), np.vstack([triangles, [0, 1, 8000]])
    rounded = (vertices * unit).round(2) / unit, triangles[::-1]
    assert all(alike(whole, other) for other in (soup, with_junk, rounded, (vertices.astype("f4"), triangles)))
    dented = vertices.copy()
    dented[:20, 2] += 1 / unit
    others = (vertices, triangles[1:]), (dented, triangles), (vertices * 1.001, triangles), (vertices, None)
    assert not any(alike(whole, other) for other in others)


def test_a_scan_with_no_points_has_a_signature_and_an_unread_one_matches_nothing():
    assert alike(([],), ([[np.nan] * 3],)) and not same_surface("", "")
