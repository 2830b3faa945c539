"""Simple shapes from which clutter is put together."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from fastlm.geometry.mesh import Mesh
from fastlm_kernels.arrays import Bools, Floats


def lumps(rng: np.random.Generator, shape: tuple[int, ...], width: ArrayLike) -> Floats:
    """Smooth noise of standard deviation 1, whose lumps are `width` samples wide."""
    noise = gaussian_filter(rng.standard_normal(shape, np.float32), width, truncate=2.5)
    return noise / noise.std()


def sheet(points: Floats, keep: Bools | None = None) -> Mesh:
    """A mesh over a grid of points (rows, columns, 3), of the cells whose corners are all kept."""
    number = np.arange(points.shape[0] * points.shape[1]).reshape(points.shape[:2])
    quads = np.stack([number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]], axis=-1).reshape(-1, 4)
    if keep is not None:
        quads = quads[keep.ravel()[quads].all(axis=1)]
    return Mesh.of(points.reshape(-1, 3), quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def directions(rows: int, columns: int) -> Floats:
    """Unit vectors (rows, columns, 3) from straight down to straight up, and from behind round to behind."""
    up, around = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, rows), np.linspace(-np.pi, np.pi, columns), indexing="ij"
    )
    return np.stack([np.cos(up) * np.sin(around), np.sin(up), np.cos(up) * np.cos(around)], axis=-1)


def blob(
    rng: np.random.Generator,
    centre: ArrayLike,
    radii: ArrayLike,
    roughness: float = 0.0,
    rows: int = 16,
    power: float = 2,
) -> Mesh:
    """An ellipsoid, boxier for a higher power, whose radius varies by the fraction `roughness`."""
    unit = directions(rows, 2 * rows)
    radius = (np.abs(unit) ** power).sum(axis=-1) ** (-1 / power)
    if roughness:
        radius = radius * (1 + roughness * lumps(rng, radius.shape, rng.uniform(0.7, 3, 2)))
        radius[:, -1] = radius[:, 0]
    return sheet(unit * radius[..., None] * np.asarray(radii) + np.asarray(centre))


def tube(path: ArrayLike, radius: ArrayLike, sides: int = 10) -> Mesh:
    """A tube with rounded ends along path (n, 3), of one radius or one for each point."""
    centres = np.asarray(path, np.float64)
    radii = np.broadcast_to(np.asarray(radius, np.float64), len(centres))
    along = np.gradient(centres, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    across = np.cross(along, np.eye(3)[np.abs(along).max(axis=0).argmin()])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None, None]
    rings = ((np.cos(angles) * across + np.sin(angles) * np.cross(along, across)) * radii[:, None]).swapaxes(0, 1)
    cap = np.radians([90, 60, 30])[:, None, None]
    start = centres[0] - np.sin(cap) * radii[0] * along[0] + np.cos(cap) * rings[0]
    end = centres[-1] + np.sin(cap) * radii[-1] * along[-1] + np.cos(cap) * rings[-1]
    return sheet(np.concatenate([start, centres[:, None] + rings, end[::-1]]))
