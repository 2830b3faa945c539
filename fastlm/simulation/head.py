"""A head with its exact truth, and the ways in which it can be made unusual."""

from dataclasses import dataclass, replace

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, compose, move
from fastlm_kernels.arrays import Floats

CONDITIONS = ("asymmetry", "small jaw", "wide-set eyes", "cleft lip")


@dataclass(frozen=True, eq=False)
class Head:
    """A head in the working frame: the face frame, scaled so that the face has the mean face's size."""

    mesh: Mesh
    dense: Floats  #: (P, 3): the true dense points
    landmarks: Landmarks
    size: float = 1.0  #: real mm per working mm

    def points(self) -> Floats:
        """Every point that moves when the head does."""
        return np.concatenate([self.mesh.vertices, self.dense, self.landmarks.points], dtype=np.float32)

    def with_points(self, points: Floats) -> "Head":
        vertices, dense, landmarks = np.split(points, np.cumsum([len(self.mesh.vertices), len(self.dense)]))
        return Head(
            Mesh.of(vertices, self.mesh.triangles), dense, Landmarks(self.landmarks.names, landmarks), self.size
        )

    def moved(self, pose: Floats) -> "Head":
        return self.with_points(move(pose.astype(np.float32), self.points()))


def bell(points: Floats, centre: Floats, widths: Floats | float | tuple[float, float, float]) -> Floats:
    """A Gaussian of height 1 at each of points (n, 3)."""
    scaled = (points - np.asarray(centre, np.float32)) / np.asarray(widths, np.float32)
    return np.exp(np.maximum(-0.5 * np.einsum("ij,ij->i", scaled, scaled), -30))


def bulged(head: Head, centre: Floats, width: float, shift: Floats, *, symmetric: bool = False) -> Head:
    """The head, truth and all, with the part around `centre` moved by `shift`."""
    points = head.points()
    offsets = bell(points, centre, width)[:, None] * shift.astype(np.float32)
    if symmetric:
        offsets += bell(points, centre * FLIP, width)[:, None] * (shift * FLIP).astype(np.float32)
    return head.with_points(points + offsets)


def unusual(head: Head, rng: np.random.Generator, strength: float = 1.0, count: int = 6) -> Head:
    """The head under smooth random deformations that no population model holds. Strength 1 gives 1 to 3 mm."""
    head = head.moved(compose(np.diag(np.exp(rng.normal(0, 0.018 * strength, 3))), 0))
    for _ in range(count):
        width = float(np.exp(rng.uniform(np.log(7), np.log(40))))
        # The cap keeps the deformation one to one.
        shift = np.clip(rng.normal(size=3) * strength * 0.25 * np.sqrt(width), -0.4 * width, 0.4 * width)
        centre = head.landmarks.points[rng.integers(len(head.landmarks))] + rng.normal(size=3) * 4
        head = bulged(head, centre, width, shift, symmetric=rng.random() < 0.6)
    return head


def foreign(head: Head, rng: np.random.Generator) -> Head:
    """The head under symmetric waves of about 1 mm, as another population's differs. No network is trained on it."""
    points, offsets = head.points(), np.zeros(3, np.float32)
    for length in (40, 70, 120, 200):
        waves = rng.normal(0, 2 * np.pi / length / np.sqrt(3), (3, 2)).astype(np.float32)
        phases, shifts = rng.uniform(0, 7, 2).astype(np.float32), rng.normal(0, 0.018 * np.sqrt(length), (2, 3))
        for side in (np.float32(1), FLIP):
            offsets = offsets + np.sin(points * side @ waves + phases) @ (shifts * side).astype(np.float32)
    return head.with_points(points + offsets)


def with_condition(head: Head, condition: str, rng: np.random.Generator) -> Head:
    """The head with one of CONDITIONS, from mild to severe."""
    marks, side, amount = head.landmarks, rng.choice(["l", "r"]), rng.uniform(0.4, 1)
    outward = np.array([1 if side == "l" else -1, 1, 1]) * amount
    if condition == "asymmetry":
        head = bulged(head, marks[f"mb_{side}"], 38, outward * [-10, 7, -4])
        head = bulged(head, marks["gn"], 35, outward * [9, 0, 0])
        return bulged(head, marks[f"ex_{side}"], 25, outward * [0, -4, -3])
    if condition == "small jaw":
        return bulged(head, marks["gn"], 28, amount * np.array([0, 8, -15]))
    if condition == "wide-set eyes":
        return bulged(head, marks["ps_l"], 22, amount * np.array([8, -1, 0]), symmetric=True)
    head = bulged(head, marks[f"sbal_{side}"], 8, outward * [3.5, -1.5, -4])
    head = bulged(head, marks[f"cph_{side}"], 6, outward * [1, 4, -1])
    for height in (2, 6, 10):
        head = bulged(head, marks[f"cph_{side}"] + outward * [1, 0, 0] + [0, height, 0], 2.8, outward * [0, 0, -3])
    return head


def weathered(head: Head, rng: np.random.Generator) -> Head:
    """The head with what lies on real skin and misleads a scanner: brows, lashes, wet eyes. The truth stays."""
    vertices, marks = head.mesh.vertices, head.landmarks
    near = np.flatnonzero((vertices[:, 1] > 10) & (vertices[:, 1] < 75) & (vertices[:, 2] > -75))
    points, rise = vertices[near], np.zeros(len(near), np.float32)
    brow, lash, eye = rng.uniform(0, 1.6) ** 2, rng.uniform(-0.3, 1.5), rng.uniform(-1.8, 1.5)
    waves = np.sin(
        points[:, :2] @ rng.normal(0, 0.6, (2, 8)).astype(np.float32) + rng.uniform(0, 7, 8).astype(np.float32)
    )
    rough = waves.sum(axis=1) * rng.uniform(0, 0.3)
    thickness, arched = rng.uniform(3, 6), points.copy()
    arched[:, 1] += rng.uniform(0, 0.015) * (np.abs(points[:, 0]) - 35) ** 2 - rng.normal(0, 1.5)
    for side in "lr":
        upper, lower = marks[f"ps_{side}"], marks[f"pi_{side}"]
        opening = max(upper[1] - lower[1], 1.0)
        rise += rough * bell(points, (upper + lower) / 2, (10, 4, 12))
        hairs = bell(arched, marks[f"os_{side}"] + rng.normal([0, 3.5, 0], 1), (16, thickness, 18))
        rise += brow * (1 + rough) * np.tanh(2 * hairs**2)
        rise += lash * rng.uniform(0.5, 1.2) * bell(points, upper + rng.normal([0, 0.5, 0], [2, 0.7, 0]), (8, 1.8, 8))
        rise += eye * opening / 11 * bell(points, (upper + lower) / 2 + rng.normal(0, [2, 0.5, 0]), (6, opening / 4, 9))
    vertices = vertices.copy()
    vertices[near, 2] += rise
    return replace(head, mesh=Mesh(vertices, head.mesh.triangles))
