"""Scans as devices and exporters leave them: depth frames, caps, filled holes and open mouths."""

from functools import cache
from itertools import product

import numpy as np

import fastlm
from benchmarks import real_scans
from benchmarks.accuracy import apart, columns, mean, percent, population, table
from benchmarks.accuracy.simulated import CLASSIC, capture
from benchmarks.real_scans import DATA
from fastlm.cohort import align
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.recipe.growth import norms_of
from fastlm.recipe.population import Population
from fastlm.simulation import Head, Simulated
from fastlm.simulation.damage import HELD_OUT, TRAINED, damaged, decimated
from fastlm.simulation.mouth import with_dropped_jaw

UNLABELLED = ("cliniface.obj", "fidentis.obj", "meshmonk_face.obj", "turned_bust.ply")
LIPS = ("ls", "sts", "sti", "li")
NORMS = DATA / "norms" / "3dfn_summary.csv"


def depth_frames(bench, run):
    results = [bench.detect(fastlm.Scan(points)) for points in real_scans.mannequin_frames(DATA)]
    frontal = results[30:]
    names = [name for name in CLASSIC if all(one.visibility[name] == "seen" for one in frontal)]
    shapes = np.array([[one.landmarks[name] for name in names] for one in frontal])
    aligned = align(shapes, scaling=False)
    spread = apart([move(*pair) for pair in zip(aligned.poses, shapes, strict=True)], aligned.mean).mean()
    room = bench.detect(fastlm.read_scan(DATA / "scans" / "kinect_room.pcd"))
    row = len(results) - results.count(None), len(names), spread, room.status if room else "not found"
    yield table("depth-frames", "Found, of 48 frames | Classic landmarks seen | From their mean | The room", [row])


@cache
def _posed(name, model):
    """A real scan in its face frame, with its own result for a truth."""
    result = fastlm.detect(scan := fastlm.read_scan(DATA / "scans" / name), model=model)
    marks = fastlm.Landmarks(result.landmarks.names, move(result.pose, result.landmarks.points))
    states = np.array([state != "seen" for state in result.visibility.values()], np.int8) * 2
    posed = fastlm.Scan(move(result.pose, scan.vertices), scan.triangles)
    return Simulated(posed, move(result.pose, result.dense), marks, ~result.observed * 2, states, np.eye(4)), result


def _damaged(bench, case):
    kind, name, number = case
    rng = bench.rng(kind, number)
    made = damaged(_posed(name, bench.model)[0] if name else capture(rng), kind, population().lips, rng)
    if result := bench.detect(made.scan, units="mm"):
        states, radii = [*result.visibility.values()], [*result.uncertainty.values()]
        return apart(result.landmarks, made.landmarks), radii, states, made.visibility, result.status == "review"


def damage(bench, run):
    heading = (
        "Damage | Error | Radius | Held, % | Of inferred points, % | Made-up points seen, % | Review, % | Not found"
    )
    for title, names, count in (("damage", [None], bench.count(40)), ("real-damage", UNLABELLED, bench.count(5, 1))):
        rows = []
        for kind in (*TRAINED, *HELD_OUT):
            done = run(_damaged, product([kind], names, range(count)))
            errors, radii, states, truth, review = columns(done)
            held, seen = errors <= radii, states == "seen"
            shares = map(percent, (held, held[~seen], seen[truth == 3], review))
            rows.append((kind + "*" * (kind in HELD_OUT), errors.mean(), radii.mean(), *shares, done.count(None)))
        yield table(title, heading, rows)


def _opened(bench, case):
    name, gap, filled = case
    made, rng = _posed(name, bench.model)[0], bench.rng("mouth", gap)
    head = Head(Mesh.of(made.scan.vertices, made.scan.triangles), made.dense, made.landmarks)
    head = with_dropped_jaw(head, population().lips, gap, rng, filled=filled)
    result = bench.detect(fastlm.Scan(head.mesh.vertices, head.mesh.triangles), units="mm")
    return result and [apart(result.landmarks[mark], head.landmarks[mark]) for mark in LIPS]


def open_mouths(bench, run):
    rows = []
    for gap, filled in product((20, 35, 50), (False, True)):
        errors = np.array([*filter(None, run(_opened, product(UNLABELLED, [gap], [filled])))])
        rows.append(
            (gap, "filled" if filled else "left open", mean(errors), errors.max(), len(UNLABELLED) - len(errors))
        )
    yield table("open-mouths", "Opened by | Mouth | Lips' error | Worst | Not found", rows)


def _altered(bench, case):
    name, number = case
    (made, clean), rng = _posed(name, bench.model), bench.rng(name, number)
    mesh, kind = Mesh.of(made.scan.vertices, made.scan.triangles), number % 4
    if kind == 0:
        mesh = decimated(mesh, rng.uniform(1, 3), rng)
    elif kind == 1:
        mesh = Mesh.of(mesh.vertices + rng.normal(0, rng.uniform(0.02, 0.2), mesh.vertices.shape), mesh.triangles)
    elif kind == 2:
        kept = apart(mesh.vertices, [0, 0, -60]) < rng.uniform(115, 170)
        mesh = Mesh(mesh.vertices, mesh.triangles[kept[mesh.triangles].all(axis=1)])
    scale = rng.uniform(0.9, 1.1) if kind == 3 else 1
    result = bench.detect(fastlm.Scan(scale * mesh.vertices, mesh.triangles))
    return not result or result.status != clean.status


def steadiness(bench, run):
    """How often decimation, noise, trimming or scale changes a real scan's status."""
    names = [path.name for path in real_scans.paths(DATA)]
    changed = run(_altered, product(names, range(bench.count(56))))
    yield table("steadiness", "Alterations | Status changed, %", [(len(changed), percent(changed))])


@cache
def _reshaped():
    return Population.in_folder(DATA / "populations", NORMS)


def _against_norms(bench, case):
    source, years, sex = case
    heads = [_reshaped().head(bench.rng(source, n), source, years=years, sex=sex) for n in range(bench.count(150))]
    return [
        abs(np.mean([apart(one.landmarks[a], one.landmarks[b]) * one.size for one in heads]) - usual) / deviation
        for a, b, usual, deviation in norms_of(NORMS)(years, sex)
    ]


def simulated_people(bench, run):
    ages = (3, 5, 9, 13, 25)
    scores = np.reshape(run(_against_norms, product(("ict", "anny"), ages, (0, 1))), (2, len(ages), -1))
    rows = zip(ages, *scores.mean(axis=2), *scores.max(axis=2), strict=True)
    yield table("simulated-people", "Years | ICT, mean | Anny, mean | ICT, worst | Anny, worst", rows)


PARTS = depth_frames, damage, open_mouths, steadiness, simulated_people
