"""Accuracy and speed of `build_model`: `python -m benchmarks.building DATA WORK default stages real speed growth`.

DATA is the folder of third-party data. WORK keeps the simulated scans and the model between runs.
"""

import argparse
import resource
import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from pykdtree.kdtree import KDTree

import fastlm
from fastlm.model import Anchors
from fastlm.recipe.population import Population
from fastlm.simulation import random_scanner, scan_head
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.mesh import Mesh
from fastlm.surface.pose import fit_pose, move

COUNT = 200
TRAINING, TESTING = range(COUNT), range(COUNT, 2 * COUNT)
SEED = 2015  # no setting was chosen on these people
PAPERS_LANDMARKS = ("ex", "en", "n", "prn", "ac", "ch", "ls", "li", "pg", "sn", "ps", "pi")  # the 18 of its table 1
LOST = 15.0  # mm of mean error, past which a fit has lost the face
REAL_SCANS = {
    "menpo.ply": "menpo.csv",
    "menpo_coarse.obj": "menpo.csv",
    "infinite.obj": "infinite.csv",
    "meshmonk_bust.obj": "meshmonk_bust.csv",
}


class People:
    """Scans of people at rest from one head model, with hair, collars, holes and trimming as a clinic has them."""

    def __init__(self, data, work, source, count=COUNT):
        self.data, self.source, self.folder, self.count = data, source, work / source, count
        if not (self.folder / "mean.npz").exists():
            self._simulate()
        with np.load(self.folder / "mean.npz") as file:
            self.mean = Mesh.of(file["vertices"], file["triangles"])

    def _simulate(self):
        population = Population.in_folder(self.data / "populations")
        for number in (*TRAINING, *TESTING):
            rng = np.random.default_rng([SEED, number])
            head = population.head(rng, self.source, years=rng.uniform(2, 16))
            made = scan_head(head, random_scanner(rng), rng, hair=rng.random() < 0.7, clothes=rng.random() < 0.3)
            fastlm.write_scan(made.scan, self.path(number))
            np.savez(
                self.folder / f"{number}.npz",
                head=move(np.linalg.inv(made.pose), head.mesh.vertices).astype(np.float32),
                names=made.landmarks.names,
                landmarks=made.landmarks.points,
                dense=made.dense.astype(np.float32),
                seen=made.seen,
            )
        source = population.sources[self.source]
        np.savez(self.folder / "mean.npz", vertices=source.mean, triangles=source.triangles)

    def path(self, number):
        return self.folder / f"{number}.ply"

    def truth(self, number):
        with np.load(self.folder / f"{number}.npz") as file:
            return dict(file)

    def tie(self, mesh, points):
        closest = SurfaceIndex(mesh).closest(points, 100)
        return Anchors((), self.mean.triangles[closest.triangles], closest.weights)

    def build(self, name, change=None, **options):
        """The model, and each vertex's truth: its mean position on the source head over the training scans."""
        path, results = (self.folder / f"{name}-{self.count}{suffix}" for suffix in (".h5", ".results.h5"))
        if not results.exists():
            start, scans = time.process_time(), {str(number): self.path(number) for number in TRAINING[: self.count]}
            with change or nullcontext():
                fastlm.build_model(scans, path, results=results, jobs=1, on_failure=lambda _: None, **options)
            print(f"Built {name} in {time.process_time() - start:.0f} s of CPU time")
        with fastlm.open_results(results) as stored:
            places = [
                self.tie(Mesh.of(self.truth(number)["head"], self.mean.triangles), result.dense).on(self.mean.vertices)
                for number, result in stored.items()
            ]
        return fastlm.load_model(path), self.tie(self.mean, np.mean(places, axis=0)), len(places)

    def score(self, title, built, change=None):
        model, true_places, used = built
        dense, seen, marks, names = [], [], [], model.anchors().names
        for number in TESTING[: self.count]:
            try:
                with change or nullcontext():
                    result = fastlm.detect(self.path(number), model=model, method="dense")
            except fastlm.NoFaceError:
                continue
            truth = self.truth(number)
            true_dense = true_places.on(truth["head"])
            dense.append(np.linalg.norm(result.dense - true_dense, axis=1))
            seen.append(truth["seen"][KDTree(truth["dense"]).query(true_dense)[1]])
            true_marks = truth["landmarks"][[list(truth["names"]).index(name) for name in names]]
            marks.append(np.linalg.norm(result.landmarks.points - true_marks, axis=1))
        dense, seen, marks = np.array(dense), np.array(seen), np.array(marks)
        papers = marks[:, [name.split("_")[0] in PAPERS_LANDMARKS for name in names]]
        found = dense.mean(axis=1) < LOST
        for label, rows in [(title, slice(None))] + [("  where the fit kept the face", found)] * (not found.all()):
            errors = (dense[rows], dense[rows][seen[rows]], papers[rows], marks[rows])
            cells = " | ".join(f"{error.mean():.2f}" for error in errors)
            sizes = f"{len(model.shape.modes)} | {used}, {len(dense[rows])}"
            print(f"| {label} | {cells} ({len(names)}) | {sizes} |", flush=True)


def papers_fit(index, model, steps=30):
    """Section 2.4 as written: nearest neighbours, a rigid registration and equation 10, in turn."""
    tree, mean, axes = KDTree(index.mesh.vertices), model.template.vertices, _axes(model)
    shape, pose = mean, np.eye(4)
    for _ in range(steps):
        nearest = index.mesh.vertices[tree.query(move(pose, shape).astype(np.float32))[1]]
        pose = fit_pose(shape, nearest, scaling=False)
        offsets = (move(np.linalg.inv(pose), nearest) - mean).astype(np.float32).ravel()
        shape = mean + (axes @ offsets @ axes).reshape(-1, 3)
    return move(pose, shape)


@cache
def _axes(model):
    modes = model.shape.modes.astype(np.float32).reshape(len(model.shape.modes), -1)
    return modes / np.linalg.norm(modes, axis=1, keepdims=True)


def default(people):
    people.score("The default", people.build("default"))


def stages(people):
    as_written = patch("fastlm.dense.fit_dense", papers_fit)
    people.score("The paper, at its 90 mm crop", people.build("paper-90", rounds=0, crop=90), as_written)
    unchecked = patch("fastlm.building.tasks.agreeing", lambda seeds, matches: np.isfinite(matches[:, 0]))
    people.score("The paper, keeping every match", people.build("unchecked", unchecked, rounds=0), as_written)
    paper = people.build("paper", rounds=0)
    people.score("With matches checked by their neighbours", paper, as_written)
    people.score("With the point-to-plane fit", paper)
    people.score("With one round against the mean", people.build("one", rounds=1))
    people.score("With two rounds", people.build("two", rounds=2))
    default(people)
    people.score("The default, at a 90 mm crop", people.build("default-90", crop=90))


def real(people):
    model, errors = people.build("default")[0], []
    for scan, labels in REAL_SCANS.items():
        result = fastlm.detect(people.data / "scans" / scan, model=model, method="dense")
        truth = fastlm.read_landmarks(people.data / "scans" / labels)
        gaps = [np.linalg.norm(result.landmarks[name] - truth[name]) for name in truth if name in result.landmarks]
        errors += [gap * result.mm_per_unit for gap in gaps]
        print(f"| {scan} | {len(gaps)} of {len(truth)} | {np.mean(gaps) * result.mm_per_unit:.2f} | {result.status} |")
    print(f"| All | {len(errors)} | {np.mean(errors):.2f} | |")


def timed_build(people, count):
    """CPU seconds for `count` scans; past the 400 that there are, they repeat."""
    scans, start = {str(number): people.path(number % (2 * COUNT)) for number in range(count)}, time.process_time()
    fastlm.build_model(scans, jobs=1, on_failure=lambda _: None)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"| {count} scans | {seconds:.0f} s | {seconds / count:.3f} s a scan | {peak:.0f} MB at the peak |", flush=True
    )
    return seconds


def speed(people, timed=5):
    """MeshMonk takes so long that it is timed on a few of the scans, from a pose that costs it nothing."""
    import meshmonk
    import trimesh

    ours = timed_build(people, COUNT) / COUNT
    template = trimesh.load(people.data / "templates" / "meshmonk_template.obj", process=False)
    marks = fastlm.detect(fastlm.Scan(template.vertices, template.faces)).landmarks
    seconds, sizes = 0.0, []
    for number in TRAINING[:timed]:
        scan, start = fastlm.read_scan(people.path(number)), fit_pose(marks.points, people.truth(number)["landmarks"])
        floating = trimesh.Trimesh(move(start, template.vertices), template.faces, process=False)
        target = trimesh.Trimesh(scan.vertices, scan.triangles, process=False)
        began = time.process_time()
        meshmonk.pyramid_register(floating=floating, target=target, rigid_params={})
        seconds += time.process_time() - began
        sizes.append(len(scan.vertices))
    everyone = np.mean([len(fastlm.read_scan(people.path(number)).vertices) for number in TRAINING])
    print(f"MeshMonk: {seconds / timed:.1f} s a scan, {seconds / timed / ours:.0f} times as long")
    print(f"Its {timed} scans average {np.mean(sizes):.0f} vertices, and all {COUNT} average {everyone:.0f}")


def growth(people):
    for count in (COUNT, 10 * COUNT):
        timed_build(people, count)


def main():
    tables = {table.__name__: table for table in (default, stages, real, speed, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--source", choices=["ict", "anny"], default="ict", help="adults, or children of 2 to 16")
    parser.add_argument("--scans", type=int, default=COUNT, help="to build from, and as many to fit")
    arguments = parser.parse_args()
    people = People(arguments.data, arguments.work, arguments.source, arguments.scans)
    print("Accuracy columns: dense points, those that were scanned, the paper's 18 landmarks, all, modes, scans")
    for name in arguments.tables:
        tables[name](people)


if __name__ == "__main__":
    main()
