"""Three-vectors as tuples, which stay in registers."""

from typing import Any

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline

Vector = tuple[Any, Any, Any]


@inline
def row_of(points: Floats, i: Any) -> Vector:
    return points[i, 0], points[i, 1], points[i, 2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def area_normal(vertices: Floats, a: Any, b: Any, c: Any) -> Vector:
    """A triangle's normal, with the length of twice its area. It points to where a, b, c look anticlockwise."""
    corner = row_of(vertices, a)
    return cross(minus(row_of(vertices, b), corner), minus(row_of(vertices, c), corner))
