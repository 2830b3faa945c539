"""Numbers as text, against Python's own formatting."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastlm.formats.scans import digits


@given(st.lists(st.integers(0, 2**40) | st.sampled_from([0, 9_999, 10_000, 10**8]), min_size=1))
def test_integers(values):
    text = b"".join(digits.lines(b"f ", digits.integers(np.array(values)), b"\n"))
    assert text == b"".join(b"f %d\n" % one for one in values)


@given(arrays(float, (4, 3), elements=st.floats(-1e5, 1e5) | st.floats()), st.none() | st.integers(1, 12))
def test_coordinates_come_back(points, decimals):
    text = b"".join(digits.lines(*digits.coordinates(points, decimals, b""), b"\n"))
    found = [list(map(float, line.split(b" "))) for line in text.splitlines()]
    np.testing.assert_allclose(found, points, rtol=1e-15, atol=0.51 / 10**decimals if decimals else 0)
