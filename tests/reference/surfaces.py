"""Slow, obvious twins of the kernels that work on meshes, range maps and point sets."""

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial import KDTree


def soup(rng, count, size=3.0, span=20.0):
    """Loose triangles of any shape and winding."""
    corners = rng.uniform(0, span, (count, 1, 3)) + rng.normal(0, size, (count, 3, 3))
    return corners.reshape(-1, 3).astype(np.float32), np.arange(3 * count, dtype=np.int32).reshape(-1, 3)


def rasterise(vertices, triangles, shape):
    """(depth, owner, how far each pixel is from the nearest triangle's edge in barycentric terms)."""
    depth, owner, margin = np.full(shape, np.nan), np.full(shape, -1), np.full(shape, np.inf)
    for number, corners in enumerate(vertices[triangles].astype(float)):
        inverse = np.linalg.inv(np.vstack([corners[:, :2].T, np.ones(3)]))
        for row, column in np.ndindex(shape):
            weights = inverse @ [column, row, 1]
            margin[row, column] = min(margin[row, column], abs(weights.min()))
            if weights.min() >= 0 and not weights @ corners[:, 2] <= depth[row, column]:
                depth[row, column], owner[row, column] = weights @ corners[:, 2], number
    return depth, owner, margin


def distances(vertices, triangles, queries):
    corners = vertices[triangles].astype(float)
    nearest = [trimesh.triangles.closest_point(corners, np.tile(query, (len(corners), 1))) for query in queries]
    return np.linalg.norm(nearest - queries[:, None], axis=2).min(axis=1)


def sample(grid, columns, rows):
    return ndimage.map_coordinates(grid.astype(float), [rows, columns], order=1, cval=np.nan)


def close_crevices(depth, bend, reach):
    steps = np.arange(-reach, reach + 1) ** 2
    ball = -bend * (steps[:, None] + steps)
    raised = ndimage.grey_dilation(depth, structure=ball, mode="constant", cval=-np.inf)
    return ndimage.grey_erosion(raised, structure=ball, mode="constant", cval=np.inf)


def protrusions(points, normals, radius, least, peak_radius):
    tree = KDTree(points)
    around = tree.query_ball_point(points, radius)
    offsets = points - np.array([points[rows].mean(axis=0) for rows in around])
    heights = np.abs((offsets * normals).sum(axis=1)) * [len(rows) > 12 for rows in around]
    highest = np.array([heights[rows].max() for rows in tree.query_ball_point(points, peak_radius)])
    return offsets, heights * ((heights == highest) & (heights > least))


def polar_map(points, tip, axes, bins, reach):
    """Each bin's highest point, NaN if it has none."""
    highest = np.full(bins.max() + 1, np.nan)
    for x, y, z in (points[np.linalg.norm(points - tip, axis=1) < reach] - tip) @ axes.T:
        slot = bins[int(y + len(bins) / 2), int(x + len(bins) / 2)]
        highest[slot] = np.fmax(highest[slot], z)
    return highest[:-1]


def splat(points, shape, layer):
    """Points are (column, row, depth), all within the map."""
    sums, cells = np.zeros((2, *shape)), np.rint(points[:, :2])
    rows, columns = np.indices(shape)
    for (column, row, depth), cell in zip(points, cells, strict=True):
        if depth >= points[(cells == cell).all(axis=1), 2].max() - layer:
            weights = np.maximum(1 - abs(rows - row), 0) * np.maximum(1 - abs(columns - column), 0)
            sums += [weights * depth, weights]
    return sums


def patch(grid, point, step, pixel):
    """The features of one patch around (column, row, depth)."""
    rows, columns = np.mgrid[-4:5, -4:5] / pixel
    nodes = (sample(grid, point[0] + columns * step, point[1] + rows * abs(step)) - point[2]) / abs(step)
    across, along = np.diff(nodes, axis=1), np.diff(nodes, axis=0)
    across, along = (across[1:] + across[:-1]) / 2, (along[:, 1:] + along[:, :-1]) / 2
    normals = np.nan_to_num(np.array([across, along]) / np.sqrt(1 + across**2 + along**2))
    kept = [1, 2, 3, 4, 4, 5, 6, 7]
    blocks = nodes[np.ix_(kept, kept)].reshape(4, 2, 4, 2)
    holes = np.isnan(blocks).sum(axis=(1, 3))
    height = np.nansum(blocks, axis=(1, 3)) / np.maximum(4 - holes, 1)
    return np.concatenate([normals.ravel(), (height / np.sqrt(4 + height**2)).ravel(), holes.ravel() / 4])
