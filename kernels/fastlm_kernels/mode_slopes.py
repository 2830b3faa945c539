"""How gaps close as a surface turns, shifts and changes shape."""

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, row_of


@kernel
def mode_slopes(points: Floats, normals: Floats, modes: Floats, slopes: Floats) -> None:
    """Fill slopes (n, 6 + K) with each point's movement along its normal, for the pose and for modes (n, 3, K)."""
    for p in range(len(points)):
        x, y, z = row_of(normals, p)
        slopes[p, 0], slopes[p, 1], slopes[p, 2] = cross(row_of(points, p), (x, y, z))
        slopes[p, 3], slopes[p, 4], slopes[p, 5] = x, y, z
        for k in range(modes.shape[2]):
            slopes[p, 6 + k] = x * modes[p, 0, k] + y * modes[p, 1, k] + z * modes[p, 2, k]
