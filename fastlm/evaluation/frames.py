"""Noticing labels that are in another frame or unit than their scan, or that lie far off it."""

from collections.abc import Iterable

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm_kernels.arrays import Bools, Floats

OFF_SURFACE = 5.0  # mm from the nearest vertex, for half of the labels: more than the coarsest scan's spacing allows
FAR_OFF = 20.0  # mm from the nearest vertex, for one label: more than a hole or an open mouth leaves
OFF_SCAN = f"over {FAR_OFF:g} mm off the scan; write NA for a missing point"
LEAST_SPREAD = 4.0  # mm: three or more labels that all lie closer together have shrunk to a point
CHANGES = {
    **{f"multiplied by {factor:g}": np.full(3, factor) for factor in (10, 100, 1000, 25.4, 2.54)},
    **{f"divided by {factor:g}": np.full(3, 1 / factor) for factor in (10, 100, 1000, 25.4, 2.54)},
    "given the opposite x and y, as between RAS and LPS": np.array([-1, -1, 1]),
    **{f"given the opposite {axis}": 1 - 2 * np.eye(3)[row] for row, axis in enumerate("xyz")},
}


def misplacement(labels: Floats, vertices: Floats, mm_per_unit: float) -> str | None:
    """Why labels (L, 3), of which some may be NaN, cannot belong to the scan with these vertices; None if they can."""
    points, tree = labels[np.isfinite(labels[:, 0])], KDTree(vertices[np.isfinite(vertices).all(axis=1)])

    def distance(points: Floats) -> float:
        if len(points) >= 3 and np.ptp(points, axis=0).max() * mm_per_unit < LEAST_SPREAD:
            return np.inf
        return float(np.median(tree.query(points)[0])) * mm_per_unit

    if not len(points):
        return None
    found, fits = distance(points), sorted((distance(points * factors), name) for name, factors in CHANGES.items())
    # Labels that are shrunk may crowd onto the skin by chance, so the least shrinking change that fits is named.
    fits.sort(key=lambda fit: (fit[0] >= OFF_SURFACE, -min(abs(CHANGES[fit[1]][0]), 1)))
    # Where the origin is on the face, labels in too large a unit crowd onto the skin round it.
    crowded = len(points) >= 3 and fits[0][0] < min(found, OFF_SURFACE) and CHANGES[fits[0][1]].min() >= 10
    if found < OFF_SURFACE and not crowded:
        return None
    fault = (
        "the labels all lie at one place"
        if crowded or found == np.inf
        else f"the labels lie {found:,.0f} mm off the scan"
    )
    return (
        f"{fault}; they fit it if {fits[0][1]}" if fits[0][0] < OFF_SURFACE else f"{fault}; check their frame and unit"
    )


def far_off(labels: Floats, surfaces: Iterable[Floats], mm_per_unit: float) -> Bools:
    """Which labels (L, 3) lie far from all these sets of vertices, and so mark no place on the face."""
    far = np.isfinite(labels[:, 0])
    for vertices in surfaces:
        if far.any():
            tree = KDTree(np.asarray(vertices[np.isfinite(vertices).all(axis=1)], np.float64))
            far[far] = tree.query(labels[far])[0] * mm_per_unit > FAR_OFF
    return far
