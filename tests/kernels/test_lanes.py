import numpy as np
import pytest

from fastlm_kernels.jit import kernel
from fastlm_kernels.lanes import bits, counting, floor, gather, ints, least, load, lowest_bit, store, total, where


@kernel
def every_operation(values, at, out):
    lanes = load(values, at)
    store(out, 0, where(lanes > 0, abs(2 - lanes) / 4, min(floor(lanes), -2)))
    store(out, 8, gather(values, ints(7 - counting())))
    return total(lanes), least(lanes), bits(lanes < 0), lowest_bit(bits(lanes < 0))


def test_lanes_compute_as_numpy_does_and_their_bounds_are_checked():
    values, out = np.float32([9, 3, 1, -0.5, 8, -4.5, 6, 2, 0.25]), np.empty(16, np.float32)
    assert every_operation(values, 1, out) == (15.25, -4.5, 0b10100, 2)
    lanes = values[1:]
    assert np.array_equal(
        out, np.r_[np.where(lanes > 0, abs(2 - lanes) / 4, np.floor(lanes).clip(max=-2)), values[7::-1]]
    )
    for at in (-1, 2):
        with pytest.raises(IndexError):
            every_operation(values, at, out)
