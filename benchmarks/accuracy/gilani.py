"""Models that are built from unlabelled scans of people at rest, with hair, collars, holes and trimming."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from pykdtree.kdtree import KDTree

import fastlm
from benchmarks import real_scans
from benchmarks.accuracy import apart, columns, mean, population, table
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.model import BarycentricPoints
from fastlm.simulation import random_scanner, scan_head
from fastlm.training.building import tasks

SEED, FIRST_TEST = 2015, 200  # no setting was chosen on these people; the training scans are numbered from 0
PAPERS_LANDMARKS = ("ex", "en", "n", "prn", "ac", "ch", "ls", "li", "pg", "sn", "ps", "pi")  # the 18 of its table 1
LOST = 15.0  # mm of mean error, past which a fit has lost the face
HEADING = "Method | All dense | Scanned | 18 landmarks | All landmarks | Landmarks | Modes | Scans used | Fitted | Lost"


def person(bench, number):
    """(the scan's file, its source head's vertices, the true landmarks, dense points, and which of those are seen)."""
    rng, path = np.random.default_rng([SEED, number]), bench.folder / f"{number}.ply"
    head = population().head(rng, bench.source, years=rng.uniform(2, 16))
    made = scan_head(head, random_scanner(rng), rng, hair=rng.random() < 0.7, clothes=rng.random() < 0.3)
    fastlm.write_scan(made.scan, path)
    return path, move(np.linalg.inv(made.pose), head.mesh.vertices), made.landmarks, made.dense, made.seen


def people(bench, run, usual):
    """(those to build from, as many to fit)."""
    return [run(person, range(first, first + bench.count(usual, 6))) for first in (0, FIRST_TEST)]


def build(bench, training, checked=True, **options):
    """(the model, each vertex's truth: its mean place on the source head over the training scans, the scans used)."""
    source, results = population().sources[bench.source], bench.folder / "built.results.h5"

    def tie(vertices, points):
        closest = SurfaceIndex(Mesh.of(vertices, source.triangles)).closest(points, 100)
        return BarycentricPoints((), source.triangles[closest.triangles], closest.weights)

    scans = {str(number): one[0] for number, one in enumerate(training)}
    with nullcontext() if checked else patch.object(tasks, "agreeing", lambda _, matches: np.isfinite(matches[:, 0])):
        model = fastlm.build_model(scans, results=results, jobs=1, on_failure=lambda _: None, **options)
    with fastlm.open_results(results) as stored:
        places = [tie(training[int(number)][1], result.dense).on(source.mean) for number, result in stored.items()]
    return model, tie(source.mean, np.mean(places, axis=0)), len(places)


def score(bench, title, built, tests, method="dense"):
    """A row, and another for the scans whose fit kept the face if some did not."""
    model, places, used = built

    def errors(path, head, landmarks, dense, seen):
        if result := bench.detect(path, model=model, method=method):
            truth, marks = places.on(head), np.array([landmarks[name] for name in result.landmarks])
            return apart(result.dense, truth), seen[KDTree(dense).query(truth)[1]], apart(result.landmarks, marks)

    dense, seen, marks = columns(errors(*one) for one in tests)
    papers, kept = (
        [name.split("_")[0] in PAPERS_LANDMARKS for name in model.landmark_set().names],
        dense.mean(axis=1) < LOST,
    )
    for label, rows in [(title, slice(None))] + [("The same, where it kept the face", kept)] * (not kept.all()):
        means = map(mean, (dense[rows], dense[rows][seen[rows]], marks[rows][:, papers], marks[rows]))
        yield label, *means, len(papers), len(model.shape.modes), used, len(dense[rows]), (~kept[rows]).sum()


def building(bench, run):
    training, tests = people(bench, run, 200)
    built = build(bench, training)
    yield table("built-model", HEADING, score(bench, "The default", built, tests))
    labels = real_scans.LABELS | {"menpo_coarse.obj": "menpo.csv"}
    errors = real_scans.label_errors(real_scans.DATA, labels, (), model=built[0], method="dense")
    gaps = {name: [gap for (scan, _), (gap, _) in errors.items() if name in (scan, "all")] for name in (*labels, "all")}
    yield table("built-model-real", "Scan | Labels | Mean error", [(name, len(x), mean(x)) for name, x in gaps.items()])


def building_stages(bench, run):
    training, tests = people(bench, run, 60)
    stages = [
        ("The paper, at its 90 mm crop", build(bench, training, rounds=0, crop=90), "gilani"),
        ("The paper from ear to ear, keeping every match", build(bench, training, False, rounds=0), "gilani"),
        ("With matches checked by their neighbours", paper := build(bench, training, rounds=0), "gilani"),
        ("With the point-to-plane fit", paper, "dense"),
        ("With one round against the mean", build(bench, training, rounds=1), "dense"),
        ("With two rounds", build(bench, training, rounds=2), "dense"),
        ("With three, the default", build(bench, training), "dense"),
        ("The default, at a 90 mm crop", build(bench, training, crop=90), "dense"),
    ]
    rows = [row for title, built, method in stages for row in score(bench, title, built, tests, method)]
    yield table("building-stages", HEADING, rows)


PARTS = building, building_stages
