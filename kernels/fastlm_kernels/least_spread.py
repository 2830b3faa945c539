"""The normal of the plane that fits some points, for eight sets of points at once."""

from fastlm_kernels.jit import inline
from fastlm_kernels.lanes import Lanes, sqrt, where
from fastlm_kernels.vector import Vector, cross, dot


@inline
def unit_lanes(a: Vector) -> Vector:
    share = 1 / sqrt(dot(a, a))
    return a[0] * share, a[1] * share, a[2] * share


@inline
def _either(mask: Lanes, a: Vector, b: Vector) -> Vector:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def least_spread(count: Lanes, sums: Vector, products: tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]) -> Vector:
    """The direction in which points spread least, from their sums and their sums of xx, xy, xz, yy, yz and zz.

    It comes from inverse iteration on their covariance, and is NaN for a line.
    """
    (x, y, z), (xx, xy, xz, yy, yz, zz) = sums, products
    size = xx + yy + zz
    a = (xx - x * x / count) / size, (xy - x * y / count) / size, (xz - x * z / count) / size
    b = a[1], (yy - y * y / count) / size, (yz - y * z / count) / size
    c = a[2], b[2], (zz - z * z / count) / size
    first, second, third = cross(b, c), cross(c, a), cross(a, b)  # the adjugate's rows
    normal = _either(first[0] >= max(second[1], third[2]), first, _either(second[1] >= third[2], second, third))
    for _ in range(4):
        normal = unit_lanes((dot(first, normal), dot(second, normal), dot(third, normal)))
    return normal
