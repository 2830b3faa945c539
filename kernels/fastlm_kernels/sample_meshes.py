"""Values and slopes of correlation meshes between their nodes."""

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel


@inline
def _spline(t: float, node: int) -> tuple[float, float]:
    """Catmull and Rom's weight for one of four nodes, at the fraction t between the middle two, and its slope."""
    if node == 0:
        return t * (t * (2 - t) - 1) / 2, (t * (4 - 3 * t) - 1) / 2
    if node == 1:
        return (t * t * (3 * t - 5) + 2) / 2, t * (9 * t - 10) / 2
    if node == 2:
        return t * (t * (4 - 3 * t) + 1) / 2, (t * (8 - 9 * t) + 1) / 2
    return t * t * (t - 1) / 2, t * (3 * t - 2) / 2


@kernel
def sample_meshes(meshes: Floats, places: Floats, slopes: Floats) -> float:
    """The sum of each mesh's bicubic value at its own place, with the gradients in slopes (L, 2).

    meshes (L, n, n), and places (L, 2), each a finite column and row. Beyond its edge a mesh keeps the edge's value.
    """
    last, total = meshes.shape[1] - 1, 0.0
    for n in range(len(meshes)):
        column, row = min(max(places[n, 0], 0.0), last), min(max(places[n, 1], 0.0), last)
        x, y, across, up = int(column), int(row), 0.0, 0.0
        for j in range(4):
            row_weight, row_slope = _spline(row - y, j)
            for i in range(4):
                weight, slope = _spline(column - x, i)
                value = meshes[n, min(max(y + j - 1, 0), last), min(max(x + i - 1, 0), last)]
                total += value * weight * row_weight
                across += value * slope * row_weight
                up += value * weight * row_slope
        slopes[n, 0], slopes[n, 1] = across * (column == places[n, 0]), up * (row == places[n, 1])
    return total
