"""Occlusion, texture, the steps of the fit, the optimiser and training."""

import warnings
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.optimize import minimize

import fastlm
from benchmarks import real_scans
from benchmarks.accuracy import apart, columns, mean, percent, population, table
from fastlm.detection.pose.face import find_face
from fastlm.detection.sfam.fitting import correlated, geometry_meshes, objective
from fastlm.detection.sfam.initial_fit import InitialFit, initial_fit
from fastlm.detection.sfam.maps import front_maps
from fastlm.geometry.mesh import Mesh, join
from fastlm.geometry.range_map import View, draw, sample
from fastlm.geometry.transforms import fit_pose, move, scale_of
from fastlm.model.barycentric import to_barycentric
from fastlm.recipe.features import CLASSES, true_class
from fastlm.recipe.population import EXPRESSIONS
from fastlm.simulation import Head, random_scanner, scan_head
from fastlm.simulation.capture import COVERED, SEEN
from fastlm.simulation.clutter import Hull
from fastlm.simulation.colour import paint
from fastlm.simulation.occluders import occluder
from fastlm_kernels.normals import vertex_normals

SEED, FIRST_TRAINING = 4004, 1000  # the test scans are numbered from 0
MAIN = ("hand over eye", "hand over mouth", "glasses")
PAIRS = ("en", "ex", "ps", "pi", "al", "sbal", "cph", "ch")
PROTOCOL = ["g", "n", "prn", "sn", "ls", "li", "sl", "pg", *(f"{name}_{side}" for name in PAIRS for side in "lr")]
SHIFT = 2.0  # mm between the shipped landmarks and a protocol's
ASIDE = 4.0  # mm between the truth and a start that step 1 has not made


def person(bench, number, occlusion=None):
    """One number is one person, expression and scanner, whatever the occluder. Two in five have an expression."""
    rng = np.random.default_rng([SEED, number])
    expression = rng.choice(list(EXPRESSIONS)[1:]) if rng.random() < 0.4 else "neutral"
    head = population().head(rng, bench.source, expression, years=rng.uniform(3, 70))
    worn = {"hair": rng.random() < 0.7, "beard": rng.random() < 0.08, "clothes": False}
    return paint(scan_head(head, random_scanner(rng), rng, occlusion=occlusion, **worn), rng)


def axes(made):
    """Rows: the face's axes in the scan's frame."""
    return made.pose[:3, :3] / scale_of(made.pose)


def recoloured(made, colors):
    return fastlm.Scan(made.scan.vertices, made.scan.triangles, colors)


def confusion(name, pairs):
    counts = Counter(map(tuple, pairs))
    found = sorted({str(name) for pair in counts for name in pair})
    rows = [(true, *(counts[true, name] for name in found)) for true in sorted({pair[0] for pair in counts})]
    return table(name, " | ".join(["True class, and found", *found]), rows)


def occluded(bench, case):
    """(the true and the found class, the figures if a face is found)."""
    made = person(bench, *case)
    result = bench.detect(made.scan)
    classes = true_class(made, case[1]), result.occlusion_class if result else "no face"
    listed = result and np.isin(made.landmarks.names, result.occluded)
    return classes, result and (apart(result.landmarks, made.landmarks), made.visibility, listed)


def occlusion(bench, run):
    trials = run(occluded, product(range(bench.count(100)), [None]))
    bare, rows, classes = {number: trial for number, trial in enumerate(trials) if trial[1]}, [], []
    for kind in CLASSES:
        numbers = list(bare)[: None if kind in (None, *MAIN) else bench.count(30)]
        pairs, figures = zip(*run(occluded, product(numbers, [kind])) if kind else bare.values(), strict=True)
        errors, states, listed = columns(figures)
        before = np.array([bare[number][1][0] for number, found in zip(numbers, figures, strict=True) if found])
        covered, seen, lost = (
            states == COVERED,
            states == SEEN,
            figures.count(None) if kind else len(trials) - len(bare),
        )
        means = map(mean, (errors, errors[covered], errors[seen], before[seen]))
        shares = map(percent, (listed[covered], covered[listed], [true == found for true, found in pairs]))
        rows.append((kind or "nothing", len(numbers), *means, *shares, lost))
        classes += pairs
    heading = (
        "Occluder | Scans | All | Covered | Visible | The same, bare | Covered and listed, % | Listed and covered, %"
    )
    yield table("occlusion", f"{heading} | Class right, % | No face", rows)
    yield confusion("occlusion-classes", classes)


def with_occluder(bench, case):
    """A real scan with an occluder in front, and without the skin that this hides. Its truth is the bare scan's fit."""
    path, number = case
    bare, kind = bench.detect(scan := fastlm.read_scan(path)), MAIN[number % len(MAIN)]
    pose, rng = (
        fit_pose(bare.dense, bench.model.template.vertices),
        np.random.default_rng([*path.name.encode(), number]),
    )
    dense, marks, vertices = (move(pose, points) for points in (bare.dense, bare.landmarks.points, scan.vertices))
    head = Head(Mesh.of(dense, bare.triangles), dense, fastlm.Landmarks(bare.landmarks.names, marks))
    cover, view = occluder(kind, head, Hull(head), rng), View(0, 0, (0, 0, 0), (600, 600), 0.5)

    def hidden(points):
        front, own = sample(draw(cover, view), view, points)
        return (front > own + 1) & (own > -85)

    whole = join([Mesh.of(vertices, scan.triangles[~hidden(vertices)[scan.triangles].all(axis=1)]), cover])
    result = bench.detect(fastlm.Scan(move(np.linalg.inv(pose), whole.vertices), whole.triangles))
    classes = CLASSES[kind][0], result.occlusion_class if result else "no face"
    return classes, result and (apart(result.landmarks, bare.landmarks) * bare.mm_per_unit, hidden(marks))


def real_occlusion(bench, run):
    paths, rows = real_scans.paths(real_scans.DATA), []
    classes = [("unoccluded", bench.detect(path).occlusion_class) for path in paths]
    for first, kind in enumerate(MAIN):
        cases = product(paths, range(first, len(MAIN) * bench.count(5, 1), len(MAIN)))
        pairs, figures = zip(*run(with_occluder, cases), strict=True)
        moved, hidden = columns(figures)
        rows.append((kind, moved.mean(), mean(moved[hidden]), mean(moved[~hidden])))
        classes += pairs
    yield table("real-occlusion", "Occluder | Moved, all | Covered | Visible", rows)
    yield confusion("real-occlusion-classes", classes)


def held_out(bench):
    """(scan, result), where a face is found."""
    people = (person(bench, number) for number in range(bench.count(60)))
    return [(made, result) for made in people if (result := bench.detect(made.scan, method="auto"))]


def texture(bench, run):
    def slid(scan, made, x, y):
        return scan.colors[KDTree(scan.vertices).query(scan.vertices + np.array([x, y, 0.0]) @ axes(made))[1]]

    def error(made, change):
        result = bench.detect(recoloured(made, change(made.scan, made)), method="sfam")
        return apart(result.landmarks, made.landmarks)

    rng, tests = np.random.default_rng(0), held_out(bench)
    changes = {
        "None": lambda *_: None,
        "Good": lambda scan, _: scan.colors,
        "Dark": lambda scan, _: (scan.colors / 25 + rng.uniform(0, 3, scan.colors.shape)).astype(np.uint8),
        "2 mm off": lambda *both: slid(*both, 0, 2),
        "4 mm off": lambda *both: slid(*both, 2.8, -2.8),
        "10 mm off": lambda *both: slid(*both, 0, 10),
        "Scrambled": lambda scan, _: rng.permutation(scan.colors),
    }
    yield "texture", [{name: mean([error(made, change) for made, _ in tests]) for name, change in changes.items()}]


def after_each_step(bench, number):
    """Step -> the mean error of the feature model's own landmarks, in space and as seen from the front."""
    made, sfam = person(bench, number), bench.model.sfam
    if not (result := bench.detect(made.scan, method="sfam")):
        return None
    face, count = find_face(made.scan, bench.model.pose_estimator), len(sfam.frontal)
    maps, truth = front_maps(face, sfam.layout.view, made.scan), move(face.pose, sfam.barycentric.on(made.dense))
    start, bare = initial_fit(sfam, maps), replace(maps, intensity=None)
    angle = bench.rng("aside", number).uniform(0, 2 * np.pi)
    shifted = truth + ASIDE * np.array([np.cos(angle), np.sin(angle), 0])
    aside = InitialFit(shifted, sfam.modes[:, :count].astype(np.float32), 0 * sfam.frontal, sfam.frontal)
    found = {
        "The mean, posed": sfam.mean[:count],
        "Step 1": start.mean,
        "Plus steps 2 to 5, on geometry": correlated(sfam, bare, start),
        "Plus texture": correlated(sfam, maps, start),
        "Plus the dense fit": move(face.pose, sfam.barycentric.on(result.dense)),
        f"Steps 2 to 5 alone from {ASIDE:g} mm off, on geometry": correlated(sfam, bare, aside),
        "The same, with texture": correlated(sfam, maps, aside),
    }
    misses = {name: (points - truth) / scale_of(face.pose) for name, points in found.items()}
    return {name: (apart(miss, 0).mean(), apart(miss[:, :2], 0).mean()) for name, miss in misses.items()}


def sfam_steps(bench, run):
    trials = list(filter(None, run(after_each_step, range(bench.count(20)))))
    rows = [(name, len(trials), *np.mean([trial[name] for trial in trials], axis=0)) for name in trials[0]]
    yield table("sfam-steps", "Landmarks from | Scans | Error | Seen from the front", rows)


def equation_8(scan, model):
    """(the feature model's objective on a scan, where its search starts)."""
    maps = front_maps(find_face(scan, model.pose_estimator), model.sfam.layout.view)
    rest = initial_fit(model.sfam, maps)
    centres, meshes = geometry_meshes(model.sfam, maps, rest)
    return objective(rest, model.sfam.balance[1] * meshes, centres), np.zeros(len(rest.modes))


def nelder_mead(function, start):
    options = {"initial_simplex": np.vstack([start, np.eye(len(start))]), "maxiter": 20_000, "adaptive": True}
    return minimize(lambda weights: -function(weights), start, method="Nelder-Mead", options=options).x


def heights(bench, number):
    function, start = equation_8(person(bench, number).scan, bench.model)
    return function(start), function(function.maximise(start)), function(nelder_mead(function, start))


def optimiser(bench, run):
    start, ours, theirs = columns(run(heights, range(bench.count(30))))
    row = len(ours), mean(ours - start), mean(ours - theirs), (ours > theirs - 1e-3).sum()
    yield table("optimiser", "Scans | Rise of equation 8 | Above Nelder-Mead's | As high, within 0.001", [row])


def protocol(bench, seed, on_skin):
    """The truth on a scan, for shipped landmarks that are each moved by SHIFT, along the skin or in space."""
    template, farkas = bench.model.template, bench.model.landmark_set()
    barycentric = farkas.take([farkas.names.index(name) for name in PROTOCOL])
    steps = np.random.default_rng(seed).normal(size=(len(PROTOCOL), 3))
    if on_skin:
        steps = np.cross(steps, barycentric.on(vertex_normals(template.vertices, template.triangles)))
    steps *= SHIFT / np.linalg.norm(steps, axis=1, keepdims=True)
    if on_skin:
        barycentric, steps = (
            to_barycentric(fastlm.Landmarks(PROTOCOL, barycentric.on(template.vertices) + steps), template),
            0 * steps,
        )
    return lambda made: barycentric.on(made.dense) + steps @ axes(made)


def trained(bench, truth, first, count, noise):
    """`noise` is the labels' standard deviation along each axis."""
    people, rng = [person(bench, first + number) for number in range(count)], np.random.default_rng(first)
    labels = [fastlm.Landmarks(PROTOCOL, truth(made) + rng.normal(0, noise, (len(PROTOCOL), 3))) for made in people]
    with warnings.catch_warnings(action="ignore"):
        return fastlm.train_model([made.scan for made in people], labels, base=bench.model, jobs=1)


def training(bench, run):
    def misses(model, truth, method="auto", coloured=True):
        """(scans, landmarks, 3), in the face's axes."""
        scans = (made.scan if coloured else recoloured(made, None) for made in tests)
        found = (bench.detect(scan, model=model, method=method).landmarks for scan in scans)
        pairs = zip(found, tests, strict=True)
        return np.array([([marks[name] for name in PROTOCOL] - truth(made)) @ axes(made).T for marks, made in pairs])

    tests, shifts, rows = [made for made, _ in held_out(bench)], {True: "along the skin", False: "in space"}, []
    for on_skin, shift in shifts.items():
        own = trained(bench, truth := protocol(bench, 0, on_skin), FIRST_TRAINING, bench.count(100, 10), 1.0)
        ways = (
            misses(bench.model, truth),
            misses(own, truth),
            misses(own, truth, "sfam"),
            misses(own, truth, "sfam", False),
        )
        rows.append((shift, *apart(ways, 0).mean(axis=(1, 2))))
    yield table("training-100", "Shift | Shipped | auto | sfam | sfam without colour", rows)
    rows = []
    for on_skin, noise in ((True, 3**-0.5), (True, 1.0), (False, 1.0)):
        trials = []
        for seed in range(bench.count(4, 1)):
            own = trained(bench, truth := protocol(bench, seed, on_skin), FIRST_TRAINING + 10 * seed, 10, noise)
            both = np.array([misses(bench.model, truth), misses(own, truth)])
            before, after = both.mean(axis=1)  # the biases
            left = np.array(
                [(before * after).sum() / (before**2).sum(), apart(after, 0).mean() / apart(before, 0).mean()]
            )
            trials.append([*100 * (1 - left), *apart(both, 0).mean(axis=(1, 2))])
        rows.append((shifts[on_skin], noise, *np.mean(trials, axis=0)))
    yield table(
        "training-10", "Shift | Noise on an axis | Removed along it, % | By length, % | Error before | After", rows
    )


PARTS = occlusion, real_occlusion, texture, sfam_steps, optimiser, training
