import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlm_kernels.shade import shade
from tests.reference import shade as reference


@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(8, 20))
def test_it_matches_its_twin_beside_gaps(seed, rows, columns):
    rng = np.random.default_rng(seed)
    depth = rng.normal(0, 2, (rows + 2, columns + 2)).astype(np.float32)
    depth[rng.random(depth.shape) < 0.3] = np.nan
    light = rng.normal(size=3).astype(np.float32)
    light /= np.linalg.norm(light)
    tones = np.empty((rows, columns), np.uint8)
    shade(depth, light, tones)
    np.testing.assert_allclose(tones, reference.shade(depth, light), atol=0.51)
