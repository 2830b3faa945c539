"""Procrustes alignment of any corresponding points."""

from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError
from fastlm.core.scan import as_numbers
from fastlm.geometry.procrustes import Alignment, superimpose


def align(shapes: ArrayLike, *, scaling: bool = True, reference: ArrayLike | None = None) -> Alignment:
    """Centre and turn shapes (n, P, 3) so that their squared distances from their mean are least.

    With `scaling`, each is first brought to their mean centroid size, so that coordinates keep their unit.
    The mean is turned to fit `reference` (P, 3), by default the first shape.
    """
    points = as_numbers(shapes, "shapes", ArgumentError)
    if points.ndim != 3 or points.shape[2] != 3 or not points.size:
        raise ArgumentError(f"shapes must have shape (n, points, 3), not {points.shape}")
    upright = points[0] if reference is None else as_numbers(reference, "reference", ArgumentError)
    if upright.shape != points.shape[1:]:
        raise ArgumentError(f"reference must have shape {points.shape[1:]}, not {upright.shape}")
    return superimpose(points, upright, scaling)
