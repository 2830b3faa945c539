"""A mouth that is opened wide, and what exporters leave in it. Lengths are mm in the working frame."""

from dataclasses import replace

import numpy as np

from fastlm.geometry.mesh import Mesh, edges_of, join
from fastlm.geometry.transforms import rotation
from fastlm.simulation.clutter import MOUTH
from fastlm.simulation.head import Head
from fastlm.simulation.solids import sheet
from fastlm_kernels.arrays import Floats, Ints

STRETCHED = 3.0  # times its length, from which an edge spans the mouth


def lip_rows(template: Mesh) -> Ints:
    """(2, n): the template's rows along the upper and the lower lip's edge, from corner to corner."""
    edges, sharing = edges_of(template.triangles)
    rim = np.unique(edges[sharing == 1])
    rim = rim[np.linalg.norm(template.vertices[rim] - MOUTH, axis=1) < 42]
    right, *inner, left = rim[np.argsort(template.vertices[rim, 0])]
    pairs = np.reshape(inner, (-1, 2))
    pairs = np.take_along_axis(pairs, np.argsort(-template.vertices[pairs, 1], axis=1), axis=1)
    return np.vstack([[right, right], pairs, [left, left]]).T


def with_dropped_jaw(head: Head, lips: Ints, gap: float, rng: np.random.Generator, *, filled: bool = True) -> Head:
    """The jaw turned about the ears until the lips are `gap` further apart. Stretched triangles fill the mouth."""
    points, marks = head.points(), head.landmarks
    seam, hinge = head.dense[lips].mean(axis=0), (marks["t_l"] + marks["t_r"]) / 2 + [0, -8, 10]
    below = np.interp(points[:, 0], seam[:, 0], seam[:, 1]) - points[:, 1]
    across = (points[:, 0] - (seam[0, 0] + seam[-1, 0]) / 2) / ((seam[-1, 0] - seam[0, 0]) / 2)
    parted = np.maximum(1 - across**2, 0) ** rng.uniform(0.2, 0.6)
    share = 0.5 + 0.5 * np.sign(below) * (1 - (1 - parted) * np.exp(-np.abs(below) / rng.uniform(6, 18)))
    share *= np.clip((points[:, 2] - hinge[2] + 10) / 40, 0, 1) * np.clip(
        (points[:, 1] - marks["me"][1] + 70) / 55, 0, 1
    )
    turn = rotation([gap / (marks["sto"][2] - hinge[2]), 0, 0]) - np.eye(3)
    opened = head.with_points(points + share[:, None] * ((points - hinge) @ turn.T * [1, 1, rng.uniform(0.3, 1)]))
    if filled:
        return opened
    before, after = (np.ptp(one.mesh.vertices[:, 1][head.mesh.triangles], axis=1) for one in (head, opened))
    return replace(opened, mesh=Mesh(opened.mesh.vertices, head.mesh.triangles[after < STRETCHED * (before + 1)]))


def with_mouth_replaced(head: Head, lips: Ints, rng: np.random.Generator, *, filled: bool) -> Head:
    """What shows between the lips is taken out, and if `filled`, a membrane spans them."""
    upper, lower = head.dense[lips]
    x, y, z = head.mesh.vertices.T
    top, bottom = (np.interp(x, lip[:, 0], lip[:, 1], left=0, right=0) for lip in (upper, lower))
    inside = (y < top - 0.5) & (y > bottom + 0.5) & (z < upper[:, 2].max()) & (z > upper[:, 2].min() - 60)
    mesh = Mesh(head.mesh.vertices, head.mesh.triangles[~inside[head.mesh.triangles].any(axis=1)])
    if filled:
        down = np.linspace(-0.04, 1.04, 12)[:, None, None]
        sag = rng.uniform(-0.06, 0.3) * 4 * down * (1 - down) * (upper - lower)[:, 1:2] + rng.uniform(0, 2)
        membrane: Floats = upper + down * (lower - upper) - sag * [0, 0, 1]
        mesh = join([mesh, sheet(membrane)])
    return replace(head, mesh=mesh)
