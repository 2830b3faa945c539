"""The simulated scans, protocols and occluded real scans of the SFAM benchmarks. Training uses other seeds."""

import pickle
from dataclasses import replace
from functools import cached_property

import numpy as np

import fastlm
from fastlm.model.anchoring import anchor
from fastlm.recipe.population import EXPRESSIONS, Population
from fastlm.simulation import Head, random_scanner, scan_head
from fastlm.simulation.clutter import Hull
from fastlm.simulation.colour import paint
from fastlm.simulation.occluders import occluder
from fastlm.surface.mesh import Mesh, join
from fastlm.surface.pose import fit_pose, move
from fastlm.surface.range_map import View, draw, sample
from fastlm_kernels.normals import vertex_normals

SEED = 4004
PAIRS = ("en", "ex", "ps", "pi", "al", "sbal", "cph", "ch")
PROTOCOL = ["g", "n", "prn", "sn", "ls", "li", "sl", "pg", *(f"{name}_{side}" for name in PAIRS for side in "lr")]
SHIFT = 2.0  # mm


class Scans:
    """Adults of ICT-FaceKit or people of Anny, two in five with an expression, on a clinic's scanners."""

    def __init__(self, data, work, source="ict"):
        self.data, self.work, self.source = data, work, source
        work.mkdir(parents=True, exist_ok=True)

    @cached_property
    def population(self):
        return Population.in_folder(self.data / "populations")

    def get(self, number, occlusion=None):
        """One number is one person, expression and scanner, whatever the occluder."""
        path = self.work / f"{self.source} {number} {occlusion}.pickle"
        if not path.exists():
            rng = np.random.default_rng([SEED, number])
            expression = rng.choice(list(EXPRESSIONS)[1:]) if rng.random() < 0.4 else "neutral"
            head = self.population.head(rng, self.source, expression, years=rng.uniform(3, 70))
            worn = {"hair": rng.random() < 0.7, "beard": rng.random() < 0.08, "clothes": False}
            made = paint(scan_head(head, random_scanner(rng), rng, occlusion=occlusion, **worn), rng)
            path.write_bytes(pickle.dumps(made))
        return pickle.loads(path.read_bytes())

    def real(self):
        """Name and scan."""
        files = [path for path in sorted((self.data / "scans").iterdir()) if path.suffix in (".obj", ".ply")]
        return [(path.name, fastlm.read_scan(path)) for path in files]


class Protocol:
    """The shipped landmarks, each moved by SHIFT in a direction of its own, along the skin or in space."""

    def __init__(self, seed, on_skin=True):
        model, rng = fastlm.load_model(), np.random.default_rng(seed)
        vertices, farkas = model.template.vertices, model.anchors()
        self.shipped = self.anchors = farkas.take([farkas.names.index(name) for name in PROTOCOL])
        steps = rng.normal(size=(len(PROTOCOL), 3))
        if on_skin:
            steps = np.cross(steps, self.shipped.on(vertex_normals(vertices, model.template.triangles)))
        self.steps = SHIFT * steps / np.linalg.norm(steps, axis=1, keepdims=True)
        if on_skin:
            self.anchors = anchor(fastlm.Landmarks(PROTOCOL, self.shipped.on(vertices) + self.steps), model.template)
            self.steps = 0 * self.steps

    def truth(self, made):
        return self.anchors.on(made.dense) + to_scan(made, self.steps)

    def labels(self, made, noise, rng):
        """`noise` is the standard deviation along each axis."""
        return fastlm.Landmarks(PROTOCOL, self.truth(made) + rng.normal(0, noise, self.steps.shape))


def rotation_of(made):
    return made.pose[:3, :3] / np.linalg.norm(made.pose[0, :3])


def to_scan(made, vectors):
    return vectors @ rotation_of(made)


def recoloured(made, colors):
    return replace(made, scan=fastlm.Scan(made.scan.vertices, made.scan.triangles, colors))


def occluded(scan, result, kind, rng):
    """(the scan with an occluder in front and without the skin that this hides, which landmarks are hidden)."""
    pose = fit_pose(result.dense, fastlm.load_model().template.vertices)
    dense, marks, vertices = (move(pose, points) for points in (result.dense, result.landmarks.points, scan.vertices))
    head = Head(Mesh.of(dense, result.triangles), dense, fastlm.Landmarks(result.landmarks.names, marks))
    cover, view = occluder(kind, head, Hull(head), rng), View(0, 0, (0, 0, 0), (600, 600), 0.5)
    depth = draw(cover, view)

    def hidden(points):
        front, own = sample(depth, view, points)
        return (front > own + 1) & (own > -85)

    skin = Mesh.of(vertices, scan.triangles[~hidden(vertices)[scan.triangles].all(axis=1)])
    whole = join([skin, cover])
    return fastlm.Scan(move(np.linalg.inv(pose), whole.vertices), whole.triangles), hidden(marks)
