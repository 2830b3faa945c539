"""Numbers as text, against Python's own formatting."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastlm.formats.scans import digits


@given(arrays(float, (4, 3), elements=st.floats(-1e5, 1e5) | st.floats()), st.none() | st.integers(1, 14))
def test_the_kernel_and_python_write_the_same_and_it_comes_back(points, decimals):
    table = np.column_stack([points, [0, 9, 10, 2**31]])
    given = table, (b"vt ", b" ", b" ", b" "), (decimals, decimals, decimals, 0)
    text = b"".join(digits.lines(*given))
    assert text == b"".join(digits.lines(*given, rows=digits.KERNEL_ROWS))
    rows = [line.split(b" ")[1:] for line in text.splitlines()]
    assert [row[3] for row in rows] == [b"0", b"9", b"10", b"2147483648"]
    found = [list(map(float, row)) for row in rows]
    np.testing.assert_allclose(found, table, rtol=1e-15, atol=0.51 / 10**decimals if decimals else 0)
