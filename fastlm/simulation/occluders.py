"""Things in front of a face, no two alike. Lengths are mm in the working frame."""

import numpy as np

from fastlm.geometry.mesh import Mesh, join
from fastlm.geometry.range_map import draw, sample
from fastlm.geometry.transforms import turned
from fastlm.geometry.view import View
from fastlm.simulation.clutter import Hull
from fastlm.simulation.head import Head
from fastlm.simulation.solids import blob, tube

OCCLUDERS = ("hand over eye", "hand over mouth", "glasses", "hair", "scarf", "mask")


def occluder(kind: str, head: Head, hull: Hull, rng: np.random.Generator) -> Mesh:
    """One of OCCLUDERS, fitted to the head."""
    x, y, z = np.moveaxis(hull.points, -1, 0)
    side = rng.choice([-1, 1])
    if kind == "glasses":
        return _glasses(head, rng)
    if kind.startswith("hand"):
        return hand_over(kind.split()[-1], head, rng, side)
    if kind == "hair":
        inside = y - rng.uniform(15, 60) + side * x * rng.uniform(0, 1.3) + 7 * hull.lumps(rng, (8, 1))
        return hull.drape(inside, rng.uniform(2, 8) + 1.2 * hull.lumps(rng, (4, 0.7)), loose=True)
    folds = rng.uniform(0.5, 2.5) * hull.lumps(rng, (0.9, 6))
    if kind == "scarf":
        return hull.drape(rng.uniform(-45, -10) - y + 3 * hull.lumps(rng, 5), rng.uniform(4, 14) + folds, loose=True)
    top = rng.uniform(-14, 18) - 0.003 * x * x
    return hull.drape(np.minimum(top - y, z + rng.uniform(70, 100)), rng.uniform(1.5, 5) + folds / 2, loose=True)


def hand_over(part: str, head: Head, rng: np.random.Generator, side: int | None = None) -> Mesh:
    """A hand over the "eye" or the "mouth", from the subject's left (1), right (-1) or either."""
    side = side or rng.choice([-1, 1])
    if part == "eye":
        target = head.landmarks["ps_l" if side > 0 else "ps_r"] + [side * 8, 0, 0]
        return _hand(head, rng, target, side * rng.uniform(5, 40), side * rng.uniform(-5, 70))
    return _hand(head, rng, head.landmarks["li"] - [0, 8, 0], side * rng.uniform(-5, 20), side * rng.uniform(50, 100))


def _hand(head: Head, rng: np.random.Generator, target: np.ndarray, yaw: float, roll: float) -> Mesh:
    """A hand with its fingers over `target`, brought in along the direction `yaw` until it touches the face."""
    spread, curl, thumb = rng.uniform(0, 0.16), rng.uniform(0, 0.005), rng.choice([-1, 1])
    parts = [blob(rng, [0, -62, 3], [rng.uniform(38, 46), 52, 14], 0.02, power=3)]
    parts.append(tube([[0, -105, 4], [0, -200, 20]], 24))
    for place, length in zip([-1.5, -0.5, 0.5, 1.5], rng.normal([62, 76, 82, 74], 4)[::thumb], strict=True):
        steps = np.linspace(-10, length, 6)
        path = np.column_stack([19 * place + steps * (place * spread + rng.normal(0, 0.03)), steps - 22, 0 * steps])
        parts.append(tube(path, np.linspace(10.5, 8, 6) * rng.uniform(0.9, 1.1)))
    parts.append(tube([[thumb * 30, -85, 0], [thumb * 55, -55, -4], [thumb * rng.uniform(55, 85), -22, -8]], 11))
    hand = join(parts)
    points = hand.vertices * rng.uniform(0.8, 1.1) + [rng.normal(0, 6), rng.uniform(-20, 20), 0]
    points[:, 2] -= curl * np.maximum(points[:, 1] + 25, 0) ** 2 + rng.uniform(0, 0.003) * points[:, 0] ** 2
    points = points @ turned(yaw, rng.normal(0, 8), -roll) + target
    view = View(yaw, 0, (0, 0, -50), (90, 90), 3.0)
    face, own = sample(draw(head.mesh, view), view, points)
    lift = np.nanmax(face - own, initial=-30) + rng.uniform(-5, 4)
    return Mesh.of(points + lift * view.rotation[2], hand.triangles)


def _glasses(head: Head, rng: np.random.Generator) -> Mesh:
    marks, angles = head.landmarks, np.linspace(0, 2 * np.pi, 28)
    width, height, power = rng.uniform(22, 28), rng.uniform(13, 24), rng.uniform(0.5, 1)
    radius, wrap, opaque = rng.uniform(1.2, 3.5), rng.uniform(0.05, 0.25), rng.random() < 0.3
    level, front = marks["ps_l"][1] - rng.uniform(4, 12), marks["se"][2] + rng.uniform(3, 9)
    across, up = (np.sign(wave) * np.abs(wave) ** power for wave in (np.cos(angles), np.sin(angles)))
    parts = [tube([[-10, level + 5, front], [0, level + 8, front + 2], [10, level + 5, front]], radius)]
    for side, ear in ((1, marks["t_l"]), (-1, marks["t_r"])):
        x = 9 + width + width * across
        rim = np.column_stack([side * x, level + height * up, front - wrap * (x - 9)])
        hinge = rim[0] + np.array([0, 5, 0])
        parts += [
            tube(rim, radius, 6),
            tube([hinge, [ear[0], hinge[1], hinge[2] - 12], ear + np.array([side * 4, 24, 0])], radius, 6),
        ]
        if opaque:
            fan = [[len(rim), corner, corner + 1] for corner in range(len(rim) - 1)]
            parts.append(Mesh.of(np.vstack([rim, rim.mean(axis=0) + np.array([0, 0, 3])]), fan))
    return join(parts)
