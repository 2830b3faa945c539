"""Results of random numbers, for tests of the store that need no detection."""

import numpy as np

from fastlm import Landmarks, Result
from fastlm.batch.store import Header, StoredTemplate

NAMES = ("prn", "ex_l", "né")
POINTS = 500
TRIANGLES = np.array([[0, 1, 2], [2, 1, 499]], np.int32)
HEADER = Header(NAMES, StoredTemplate("made up", np.zeros((POINTS, 3)), TRIANGLES), "d1gest", "", "auto", "three")


def made_up(seed, offset=0.0):
    rng = np.random.default_rng(seed)
    return Result(
        landmarks=Landmarks(NAMES, rng.normal(offset, 50, (3, 3))),
        dense=rng.normal(offset, 50, (POINTS, 3)),
        triangles=TRIANGLES,
        template_id="made up",
        observed=rng.random(POINTS) < 0.9,
        uncertainty=dict(zip(NAMES, [1.5, rng.random(), np.nan], strict=True)),
        visibility=dict(zip(NAMES, ["seen", "covered", "outside"], strict=True)),
        occlusion_class="mouth" if seed % 2 else None,
        pose=rng.normal(size=(4, 4)),
        mm_per_unit=10.0,
        scale_source="guessed",
        reasons=('a "reason"\non two lines',) if seed % 2 else (),
        notes=("a note",),
    )


def assert_same(found, expected, tolerance=2e-5):
    assert found.landmarks == expected.landmarks
    np.testing.assert_allclose(found.dense, expected.dense, rtol=0, atol=tolerance)
    for name in ("triangles", "observed", "pose"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_equal(dict(found.uncertainty), dict(expected.uncertainty))
    for name in ("visibility", "occlusion_class", "mm_per_unit", "scale_source", "reasons", "notes", "manual"):
        assert getattr(found, name) == getattr(expected, name)
