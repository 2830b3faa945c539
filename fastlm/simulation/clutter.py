"""What a scanner sees besides skin: hair, beards and clothes. Lengths are mm in the working frame."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter, maximum_filter, zoom
from scipy.spatial.distance import cdist

from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh, edges_of, join
from fastlm.simulation.head import Head
from fastlm.simulation.solids import blob, directions, lumps, sheet, tube
from fastlm_kernels.arrays import Floats

CENTRE = np.array([0, 20, -112])  # of the skull
SKULL = np.array([70, 108, 80])  # half-axes of an ellipsoid that stays inside any head
MOUTH = np.array([0, -35, -22])
ROWS, COLUMNS = 30, 60


class Hull:
    """A smooth, closed surface that lies on a head, to drape things over."""

    def __init__(self, head: Head) -> None:
        offsets = head.mesh.vertices - CENTRE
        offsets = offsets[offsets[:, 1] > head.landmarks["me"][1] - CENTRE[1] - 5]
        lengths = np.linalg.norm(offsets, axis=1)
        rows = np.rint((np.arcsin(offsets[:, 1] / lengths) / np.pi + 0.5) * (ROWS - 1)).astype(int)
        columns = np.rint((np.arctan2(offsets[:, 0], offsets[:, 2]) / (2 * np.pi) + 0.5) * (COLUMNS - 1)).astype(int)
        radius = 1 / np.linalg.norm(directions(ROWS, COLUMNS) / SKULL, axis=-1)
        np.maximum.at(radius, (rows, columns), lengths)
        self.directions = directions(3 * ROWS, 3 * COLUMNS)
        self.snug = zoom(gaussian_filter(radius, 0.6), 3, order=1)
        self.loose = zoom(gaussian_filter(maximum_filter(radius, 3), 1.0), 3, order=1)
        self.points = CENTRE + self.directions * self.snug[..., None]

    def drape(self, inside: Floats, thickness: Floats | float, *, loose: bool = False) -> Mesh:
        """A layer over where `inside`, roughly mm from its edge, is positive. The edge dives under the skin."""
        rise = np.clip(inside / 6, -1, 1)
        layer = (self.loose - self.snug) * loose + thickness
        radius = self.snug + np.where(rise > 0, np.sqrt(np.abs(rise)) * layer, 9 * rise)
        return sheet(CENTRE + self.directions * radius[..., None], inside > -8)

    def lumps(self, rng: np.random.Generator, width: ArrayLike) -> Floats:
        return lumps(rng, self.snug.shape, width)


def hair(hull: Hull, rng: np.random.Generator) -> Mesh:
    """A head of hair, with a hairline of any height, and sometimes long enough to hide the ears."""
    _, y, z = np.moveaxis(hull.points, -1, 0)
    top, long = rng.uniform(78, 125), rng.random() < 0.35
    sides = [45, 0, -90, -110] if long else [55, 35, 42, -35]
    hairline = np.interp(-z, [55, 85, 105, 125, 165], [top, *sides]) + 4 * hull.lumps(rng, 3)
    thickness = rng.uniform(2, 22) * (1 + 0.25 * hull.lumps(rng, 5)) + rng.uniform(0.3, 2.5) * hull.lumps(rng, (2, 0.7))
    if rng.random() < 0.35:
        # Stereo matching fails on loose hair, and leaves torn and crumpled shreds.
        thickness = thickness + np.abs(rng.uniform(3, 12) * hull.lumps(rng, rng.uniform(0.8, 2.5, 2)))
        hairline = np.maximum(hairline, y + 25 * (hull.lumps(rng, 2) - rng.uniform(0.3, 1.5)))
    return hull.drape(y - hairline, thickness, loose=long)


def beard(hull: Hull, head: Head, rng: np.random.Generator) -> Mesh:
    """A beard or a goatee, with or without a moustache."""
    x, y, z = np.moveaxis(hull.points, -1, 0)
    marks = head.landmarks
    line = np.interp(np.abs(x), [0, 25, 40, 70], [marks["sl"][1], marks["li"][1] - 3, -22, 5])
    inside = np.minimum(np.minimum(line - y, z + 112), rng.choice([30, 100, 100]) - np.abs(x))
    depth = rng.uniform(1, 9)
    parts = [hull.drape(inside / 2, depth * (1 + 0.15 * hull.lumps(rng, 3)) + 0.5 * hull.lumps(rng, 0.7))]
    if rng.random() < 0.7:
        above = (marks["sn"] + marks["ls"]) / 2
        path = [marks["ch_r"] + [-4, 3, 0], marks["vs_r"] + [0, 6, 0], above, marks["vs_l"] + [0, 6, 0]]
        parts.append(tube(np.array([*path, marks["ch_l"] + [4, 3, 0]]) - [0, 0, rng.uniform(2, 4.5)], 5.5))
    return join(parts)


def clothes(rng: np.random.Generator) -> Mesh:
    """Shoulders and a chest under folds of cloth, sometimes with a collar."""
    top = rng.uniform(-135, -105)
    radii = rng.uniform([170, 150, 90], [250, 220, 130])
    parts = [blob(rng, [0, top - radii[1], rng.uniform(-160, -125)], radii, rng.uniform(0.005, 0.035), 44, 2.8)]
    if rng.random() < 0.6:
        angles = np.linspace(0.2, 2 * np.pi - 0.2, 24)
        ring = np.column_stack([66 * np.sin(angles), top + 2 - 22 * np.cos(angles), -135 + 66 * np.cos(angles)])
        parts.append(tube(ring + rng.normal(0, 2, ring.shape), rng.uniform(4, 16)))
    return join(parts)


def whole_head(face: Mesh, rng: np.random.Generator) -> Mesh:
    """A face on a plain skull and neck, into which a skirt carries its edge without a step."""
    back = _skull(rng)
    edges, sharing = edges_of(face.triangles)
    middles = face.vertices[edges].mean(axis=1)
    rim = edges[(sharing == 1) & (np.linalg.norm(middles - MOUTH, axis=1) > 42)]
    rows, ends = np.unique(rim, return_inverse=True)
    points = face.vertices[rows]
    around = np.exp(-cdist(points, face.vertices, "sqeuclidean") / (2 * 7**2))
    outward = points - around @ face.vertices / around.sum(axis=1, keepdims=True)
    outward = np.exp(-cdist(points, points, "sqeuclidean") / (2 * 12**2)) @ outward
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    landing = SurfaceIndex(back).closest(points + 55 * outward, 200).points
    along = np.linspace(0, 1, 8)[:, None, None]
    rings = (1 - along) ** 2 * points + 2 * along * (1 - along) * (points + 22 * outward) + along**2 * landing
    return join([face, back, *(sheet(rings[:, pair]) for pair in ends.reshape(-1, 2))])


def _skull(rng: np.random.Generator) -> Mesh:
    return join(
        [blob(rng, [0, 35, -130], [69, 92, 84], rows=32), tube([[0, -20, -128], [0, -160, -140]], 52, sides=32)]
    )
