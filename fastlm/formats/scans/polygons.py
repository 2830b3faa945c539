"""Polygons to triangles: a fan where that covers the polygon, and else by clipping ears."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints


def triangulate(vertices: Floats, corners: Ints, starts: Ints, sizes: Ints) -> Ints:
    """(T, 3) places in `corners`, a flat list of rows of `vertices`, for the polygons of these sizes that start there.

    A polygon of n corners gives n - 2 triangles, in the polygons' order and with their winding.
    """
    counts = np.maximum(sizes - 2, 0)
    if (counts == 1).all():
        return starts[:, None] + np.arange(3)
    firsts = np.cumsum(counts) - counts
    places = np.empty((counts.sum(), 3), np.int64)
    for size in np.unique(sizes[counts > 0]).tolist():
        which = np.flatnonzero(sizes == size)
        split = split_polygons(vertices, corners[starts[which, None] + np.arange(size)])
        places[firsts[which, None] + np.arange(size - 2)] = starts[which, None, None] + split
    return places


def split_polygons(vertices: Floats, polygons: Ints) -> Ints:
    """(F, n - 2, 3) columns of polygons (F, n). A row that `vertices` lacks is left for the Scan to refuse."""
    size = polygons.shape[1]
    fan = np.column_stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)])
    split = np.broadcast_to(fan, (len(polygons), *fan.shape))
    if size == 3 or len(vertices) == 0:
        return split
    rows = polygons.T.astype(np.intp, order="C")
    x, y, z = ((points := axis.take(rows, mode="clip"))[1:] - points[0] for axis in np.array(vertices, float).T)
    areas = np.array([a[:-1] * b[1:] - b[:-1] * a[1:] for a, b in ((y, z), (z, x), (x, y))])  # (3, n - 2, F)
    normals = areas.sum(axis=1)
    folded = np.flatnonzero(
        (np.einsum("dtf,df->tf", areas, normals) < 0).any(axis=0) & np.isfinite(normals).all(axis=0)
    )
    if len(folded) == 0:
        return split
    split = split.copy()
    if size == 4:
        split[folded] = (fan + 1) % 4  # the other diagonal
        return split
    for row in folded.tolist():
        spokes = np.vstack([np.zeros(3), np.column_stack([x[:, row], y[:, row], z[:, row]])])
        split[row] = _clip_ears(spokes, normals[:, row])
    return split


def _clip_ears(points: Floats, normal: Floats) -> Ints:
    from mapbox_earcut import triangulate_float64

    axis = np.abs(normal).argmax()
    flat = np.ascontiguousarray(points[:, [(axis + 1) % 3, (axis + 2) % 3]], np.float64)
    ears = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)[: len(flat) - 2]
    triangles = np.zeros((len(flat) - 2, 3), int)  # corners in line give fewer ears, and the rest have no area
    triangles[: len(ears)] = np.sort(ears, axis=1)  # in the polygon's order, and so with its winding
    return triangles
