"""The constant value that fills a volume around a round or oblique field of view."""

import numpy as np

from fastlm.geometry.skin.masks import units_in
from fastlm_kernels.arrays import Bools, Floats, Ints

PROBE_SPACING = 10.0  # mm between the lines that look for the field's edge
DENT = 6.0  # mm inside the convex hull: beside a nose it is twice that
MOST_DENTS = 2  # of the probes


def find_padding(cells: Floats, spacing: Floats) -> Bools | None:
    """The cells that were not imaged, if there are any.

    Air may be constant too, in a mask or where the background was blanked. The shape of the rest tells the two apart:
    a field of view is convex, and a face is not.
    """
    values, counts = np.unique(cells[np.ix_(*[[0, -1]] * 3)], return_counts=True)
    if counts.max() < 3:
        return None
    from scipy.spatial import ConvexHull, QhullError  # slow to import, and most MRI never comes here

    imaged, steps = cells != values[counts.argmax()], units_in(PROBE_SPACING, spacing)
    edge = np.vstack([_ends(imaged, axis, steps) for axis in range(3)]) * spacing
    try:
        planes = ConvexHull(edge).equations.astype(np.float32)
    except (QhullError, ValueError):
        return None
    dents = -(edge.astype(np.float32) @ planes[:, :3].T + planes[:, 3]).max(axis=1)
    if np.count_nonzero(dents > max(DENT, 1.5 * spacing.max())) > MOST_DENTS:
        return None
    # Imaged cells may have the padding's value by chance, but do not lie at the ends of a line.
    first, last = imaged.argmax(axis=2), imaged.shape[2] - 1 - imaged[..., ::-1].argmax(axis=2)
    along = np.arange(imaged.shape[2], dtype=np.int32)
    return (along < first[..., None]) | (along > last[..., None]) | ~imaged.any(axis=2, keepdims=True)


def _ends(mask: Bools, axis: int, steps: Ints) -> Ints:
    """(n, 3): the first and the last true cell of every few lines along an axis."""
    strides = np.where(np.arange(3) == axis, 1, steps)
    lines = np.moveaxis(mask[:: strides[0], :: strides[1], :: strides[2]], axis, 2)
    met = lines.any(axis=2)
    places, lines = np.argwhere(met), lines[met]
    ends = lines.argmax(axis=1), lines.shape[1] - 1 - lines[:, ::-1].argmax(axis=1)
    return np.vstack([np.insert(places, axis, end, axis=1) for end in ends]) * strides
