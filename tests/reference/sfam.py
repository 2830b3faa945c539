"""Slow, obvious twins of the SFAM's kernels."""

import numpy as np
from scipy.ndimage import map_coordinates


def cosine(first, second):
    first, second = (one.astype(float).ravel() - one.astype(float).mean() for one in (first, second))
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return 0.0 if lengths < 1e-9 else first @ second / lengths


def windows(image, shape, stride=1):
    return np.lib.stride_tricks.sliding_window_view(image, shape)[::stride, ::stride]


def correlate(region, patch):
    return np.array([[cosine(window, patch) for window in row] for row in windows(region, patch.shape)])


def local_grid(image, centre, limit, shape):
    rows, columns = np.indices(shape) - (np.reshape(shape, (2, 1, 1)) - 1) / 2
    values = map_coordinates(image.astype(float), [rows + centre[1], columns + centre[0]], order=1, cval=np.nan)
    return np.nan_to_num(np.clip(values - centre[2], -limit, limit), nan=-limit)


def similarity_map(grid, mean, modes, limits, stride):
    def similarity(window):
        basis = modes.reshape(len(modes), -1).T
        amounts = np.linalg.lstsq(basis, (window - window.mean() - mean).ravel(), rcond=None)[0]
        return cosine(window, mean.ravel() + basis @ np.clip(amounts, -limits, limits))

    return np.array([[similarity(window) for window in row] for row in windows(grid, mean.shape, stride)])


def mesh_value(mesh, column, row):
    """Keys's cubic convolution, on a mesh whose edges go on for ever."""

    def weights(place):
        x = np.abs(np.arange(-2, len(mesh) + 2) - np.clip(place, 0, len(mesh) - 1))
        return np.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, (x < 2) * (-0.5 * x**3 + 2.5 * x**2 - 4 * x + 2))

    return weights(row) @ np.pad(mesh, 2, "edge") @ weights(column)
