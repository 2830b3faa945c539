"""A face template that has nothing of the shipped one's topology, with its true place on any simulated face."""

import numpy as np

import fastlm
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw
from fastlm.geometry.transforms import FLIP, move
from fastlm.geometry.view import View
from fastlm.model import BarycentricPoints
from tests.reference.true_results import any_pose, face

STEP = 2.5  # mm between its vertices, as seen from the front


def coarse_template(symmetric=True):
    """(a grid over one person's face, in metres, turned and shuffled; its vertices as anchors on the dense points)."""
    own = fastlm.load_model().template
    dense = (face(99) + face(99)[own.mirror] * FLIP) / 2 if symmetric else face(99)
    mesh, view = Mesh.of(dense, own.triangles), View(0, 0, (0 if symmetric else 0.9, 0, 0), (70, 49), STEP)
    depth = draw(mesh, view)
    rows, columns = np.indices(depth.shape)
    points = move(np.linalg.inv(view.matrix), np.stack([columns, rows, depth], axis=2).reshape(-1, 3))
    numbers = np.arange(depth.size).reshape(depth.shape)
    a, b, c, d = (part.ravel() for part in (numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]))
    squares = np.column_stack([a, b, c, d])
    triangles = squares[np.isfinite(points[squares, 2]).all(axis=1)][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    used = np.random.default_rng(0).permutation(np.unique(triangles))
    renumbered = np.zeros(len(points), int)
    renumbered[used] = np.arange(len(used))
    closest = SurfaceIndex(mesh).closest(points[used], 1)
    barycentric = BarycentricPoints((), own.triangles[closest.triangles], closest.weights)
    return fastlm.Scan(move(any_pose(5, 0.001), points[used]), renumbered[triangles]), barycentric
