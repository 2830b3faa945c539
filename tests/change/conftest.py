import numpy as np
import pytest

import fastlm
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import compose, move, turned
from fastlm.simulation import Scanner, draw_head, scan_head
from fastlm.simulation.clutter import whole_head


def scanned(head, seed):
    return scan_head(head, Scanner(resolution=2.0, noise=0.08), np.random.default_rng(seed), hair=False, clothes=False)


@pytest.fixture(scope="package")
def head():
    return draw_head(fastlm.load_model(), np.random.default_rng(3))


@pytest.fixture(scope="package")
def scan_of():
    return scanned


@pytest.fixture(scope="package")
def advanced(head):
    """The head, with the chin 6 mm further forward."""
    points = head.points()
    ramp = np.clip((head.landmarks["li"][1] - points[:, 1]) / 14, 0, 1) * np.clip((points[:, 2] + 110) / 50, 0, 1)
    return head.with_points(points + np.outer(ramp * ramp * (3 - 2 * ramp), [0, 0, 6 / head.size]))


@pytest.fixture(scope="package")
def before(head):
    return scanned(head, 1)


@pytest.fixture(scope="package")
def after(advanced):
    return scanned(advanced, 2)


@pytest.fixture(scope="package")
def sequence(head):
    """Twelve frames in which the head turns by 1.5 degrees each, and makes a face in the middle ones.

    Each has its scan, its true landmarks, and their true displacements from rest.
    """
    model, rng = fastlm.load_model(), np.random.default_rng(0)
    barycentric, modes = model.landmark_set(), model.shape.expressions.astype(np.float32)
    pull = modes[:, barycentric.vertices[barycentric.names.index("ch_l"), 0], 1]
    smile = np.tensordot(pull * 6 / (pull @ pull), modes, 1)
    frames = []
    for number, amount in enumerate([0, 0, 0, 0, 0.2, 0.6, 1, 0.6, 0.2, 0, 0, 0]):
        dense = head.dense + amount * smile
        mesh = whole_head(Mesh.of(dense, model.template.triangles), np.random.default_rng(0))
        pose = compose(turned(-1.5 * number), [number, 0, 0])
        scan = fastlm.Scan(move(pose, mesh.vertices) + rng.normal(0, 0.05, mesh.vertices.shape), mesh.triangles)
        frames.append((scan, move(pose, barycentric.on(dense)), amount * barycentric.on(smile)))
    return frames
