"""Meshes whose geodesics and curvatures are known."""

import numpy as np
import trimesh


def sphere(subdivisions=4, radius=50.0):
    mesh = trimesh.creation.icosphere(subdivisions, radius)
    return np.array(mesh.vertices), np.array(mesh.faces)


def sheet(side=41, height=None, jitter=0.0, seed=0):
    """A square of unit cells about the origin, wound anticlockwise from +z. Its middle vertex is side**2 // 2."""
    y, x = np.mgrid[:side, :side].reshape(2, -1) - side // 2
    x, y = np.array([x, y]) + np.random.default_rng(seed).uniform(-jitter, jitter, (2, side * side))
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    triangles = np.concatenate([corner[:, None] + [0, 1, side + 1], corner[:, None] + [0, side + 1, side]])
    return np.column_stack([x, y, np.zeros_like(x) if height is None else height(x, y)]), triangles


def torus(major=30.0, minor=12.0):
    """(vertices, triangles, the curvature round the axis). The other principal curvature is 1 / minor."""
    mesh = trimesh.creation.torus(major, minor, major_sections=200, minor_sections=80)
    from_axis = np.hypot(*mesh.vertices[:, :2].T)
    return np.array(mesh.vertices), np.array(mesh.faces), (from_axis - major) / minor / from_axis
