"""Three-vectors as tuples, which stay in registers."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline

Vector = tuple[Any, Any, Any]


@inline
def row_of(points: Floats | Ints, i: Any) -> Vector:
    return points[i, 0], points[i, 1], points[i, 2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def transformed(matrices: Floats, k: Any, point: Vector) -> Vector:
    """By matrix k of matrices (n, 3 or 4, 4)."""
    x, y, z = point
    return (
        matrices[k, 0, 0] * x + matrices[k, 0, 1] * y + matrices[k, 0, 2] * z + matrices[k, 0, 3],
        matrices[k, 1, 0] * x + matrices[k, 1, 1] * y + matrices[k, 1, 2] * z + matrices[k, 1, 3],
        matrices[k, 2, 0] * x + matrices[k, 2, 1] * y + matrices[k, 2, 2] * z + matrices[k, 2, 3],
    )


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def area_normal(vertices: Floats, a: Any, b: Any, c: Any) -> Vector:
    """A triangle's normal, with the length of twice its area. It points to where a, b, c look anticlockwise."""
    corner = row_of(vertices, a)
    return cross(minus(row_of(vertices, b), corner), minus(row_of(vertices, c), corner))


@inline
def unit(a: Vector) -> Vector:
    length = np.sqrt(dot(a, a))
    return a[0] / length, a[1] / length, a[2] / length
