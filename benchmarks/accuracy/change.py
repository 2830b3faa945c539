"""One face over time: pairs with a known change, and sequences with a known motion."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

import fastlm
from benchmarks.accuracy import apart, mean, percent, population, table
from benchmarks.real_scans import DATA
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import compose, fit_pose, move, scale_of, turned
from fastlm.simulation import RIGS, Head, Scanner, random_scanner, scan_head
from fastlm.simulation.head import bell
from fastlm.simulation.scanner import merge, shoot

REAL = "menpo.ply", "meshmonk_bust.obj", "meshmonk_face.obj", "cliniface.obj", "turned_bust.ply", "infinite.obj"
REMESHER = Scanner(RIGS["round"], resolution=1.3, bridging=0.3, blur=0.3, noise=0.08)
SURGERIES = {"jaw": ("pg", (2, 4, 6, 8, 10)), "nose": ("prn", (3,)), "cheek": ("chk_l", (3,))}  # a landmark, and mm
SWELLINGS = {0.5: 9, 2: 12, 5: 15, 20: 20}  # ml, and the standard deviation of its bell in mm
UNTOUCHED = 0.03  # mm
CYCLE, SMILE, BLINK = 50, (8, 24), (36, 8)  # frames; each movement's start and length


def smoothstep(x):
    x = np.clip(x, 0, 1)
    return x * x * (3 - 2 * x)


def alteration(kind, amount, head):
    """The movement (n, 3) of any points, both in the head's frame."""
    marks, mm = head.landmarks, amount / head.size
    if kind == "swelling":
        centre = head.dense[
            apart(head.dense, (marks["chk_l"] + marks["ch_l"] + marks["go_l"]) / 3 + [9, 0, 9]).argmin()
        ]
        unit = np.array([0.8, -0.1, 0.59])
        mm = amount / swept(head, np.outer(bell(head.dense, centre, SWELLINGS[amount]), unit))
        return lambda points: np.outer(bell(points, centre, SWELLINGS[amount]), mm * unit)
    if kind == "jaw":
        (_, top, _), (*_, front) = marks["sto"], marks["pg"]
        return lambda p: np.outer(
            smoothstep((top - p[:, 1]) / 18) * smoothstep((p[:, 2] - front + 95) / 55), [0, 0, mm]
        )
    centre, width, unit = (marks["prn"], 11, [0, 0, -1]) if kind == "nose" else (marks["chk_l"], 14, [0.6, 0, 0.8])
    return lambda points: np.outer(bell(points, centre, width), mm * np.array(unit))


def swept(head, movement):
    """The ml that the face's triangles sweep."""
    triangles, volume = fastlm.load_model().template.triangles, 0.0
    for share in (0.5 - 12**-0.5, 0.5 + 12**-0.5):  # Gauss's rule, which is exact here
        a, b, c = (head.dense + share * movement)[triangles.T]
        volume += np.einsum("ij,ij->", np.cross(b - a, c - a), movement[triangles].mean(axis=1)) / 4
    return volume * head.size**3 / 1000


@cache
def real_head(name):
    scan = fastlm.read_scan(DATA / "scans" / name)
    found = fastlm.detect(scan)
    marks = fastlm.Landmarks(found.landmarks.names, move(found.pose, found.landmarks.points))
    return Head(Mesh.of(move(found.pose, scan.vertices), scan.triangles), move(found.pose, found.dense), marks)


def remeshed(head, scanner, rng):
    return merge(shoot(head.mesh, scanner, head.size, np.empty((0, 4)), rng), scanner, head.size, rng)


def compared(bench, case, order=1):
    """(the change, each landmark's true movement, the true volume). `who` is a real scan's name, or a number.

    An `order` of -1 swaps the scans, and leaves only the volume true.
    """
    (kind, amount), who = case
    rng = bench.rng(f"{kind} {amount} {who}", 0)
    head = real_head(who) if who in REAL else population().head(rng, "anny" if who % 3 == 2 else "ict")
    field, points = alteration(kind, amount, head), head.points()
    later = head.with_points(points + field(points))
    if who in REAL:
        mesh, placing = remeshed(later, REMESHER, rng), compose(turned(*rng.normal(0, 30, 3)), rng.normal(0, 50, 3))
        scans = (
            fastlm.Scan(head.mesh.vertices, head.mesh.triangles),
            fastlm.Scan(move(placing, mesh.vertices), mesh.triangles),
        )
        to_head = np.eye(4)
    else:
        scanner = replace(random_scanner(rng), crop=None, cuts=())
        rigs = (replace(scanner, cameras=tuple(map(tuple, scanner.cameras + rng.normal(0, 6, 2)))) for _ in range(2))
        first, second = (scan_head(one, rig, rng) for one, rig in zip((head, later), rigs, strict=True))
        scans, to_head = (first.scan, second.scan), first.pose
    change = fastlm.compare(*scans[::order], units="mm", model=bench.model)
    turn = (change.before.pose @ np.linalg.inv(to_head))[:3, :3]
    return change, field(move(to_head, change.before.landmarks.points)) @ turn.T, order * swept(head, field(head.dense))


def surgery(bench, case):
    change, truth, _ = compared(bench, case)
    row, errors = change.movement.names.index(SURGERIES[case[0][0]][0]), apart(change.movement, truth)
    still = (apart(truth, 0) < UNTOUCHED) & np.isfinite([*change.movement_noise.values()])
    size = abs(apart(change.movement.points[row], 0) - apart(truth[row], 0))
    return size, errors[row], errors[still], change.status == "review"


def swelling(bench, case):
    """Every other one goes down."""
    order = -1 if (REAL.index(case[1]) if case[1] in REAL else case[1]) % 2 else 1
    change, _, volume = compared(bench, case, order)
    return order * change.volume(), order * volume, change.status == "review"


def unchanged(bench, who):
    change = compared(bench, (("cheek", 0), who))[0]
    over = apart(change.movement, 0) > [*change.movement_noise.values()]
    return abs(change.volume()), abs(change.volume()) > change.volume_noise(), over.any(), change.status == "review"


def pairs(bench, run):
    groups = {"Simulated": range(bench.count(40)), "Real": REAL}
    rows = []
    for (group, people), (kind, (_, amounts)) in product(groups.items(), SURGERIES.items()):
        cases = [((kind, amounts[number % len(amounts)]), who) for number, who in enumerate(people)]
        sizes, vectors, stills, reviews = zip(*run(surgery, cases), strict=True)
        still = np.concatenate(stills)
        figures = mean(sizes), max(sizes), mean(vectors), max(vectors), mean(still), percent(still < 0.3), still.max()
        rows.append((group, kind, len(cases), *figures, percent(reviews)))
    heading = "Scans | Change | Pairs | Size: mean error | Size: worst | Vector: mean error | Vector: worst"
    yield table("pairs", f"{heading} | Untouched: mean | Under 0.3 mm, % | Untouched: worst | Review, %", rows)

    rows = []
    for (group, people), volume in product(groups.items(), SWELLINGS):
        found, true, reviews = np.transpose(
            run(swelling, product([("swelling", volume)], people[: max(len(people) // 2, 6)]))
        )
        errors = found - true
        within = percent(np.abs(errors) <= np.maximum(0.1 * true, 0.1))
        rows.append(
            (
                group,
                volume,
                len(true),
                mean(errors),
                mean(np.abs(errors)),
                np.abs(errors).max(),
                within,
                percent(reviews),
            )
        )
    yield table(
        "swellings", "Scans | ml | Pairs | Bias | Mean error | Worst | Within 10% or 0.1 ml, % | Review, %", rows
    )

    rows = []
    for group, people in (groups | {"Simulated": range(bench.count(120))}).items():
        volumes, *flags = np.transpose(run(unchanged, people))
        rows.append((group, len(people), percent(volumes < 0.1), volumes.max(), *map(percent, flags)))
    heading = "Scans | Pairs | Under 0.1 ml, % | Most, ml | Volume over its noise, % | Any landmark over its noise, %"
    yield table("no-change", f"{heading} | Review, %", rows)


def smile_and_blink(source, seed, rng):
    """CYCLE scans of a head that smiles and then blinks, each with its true landmarks, in one frame, in mm."""
    people = population()
    model, binding, marks = people.sources[source], people.bindings[source], people.atlas.landmark_sets["farkas"]

    def drawn(**amounts):
        weights = sum(amount * np.char.startswith(model.expression_names, name) for name, amount in amounts.items())
        return model.draw(np.random.default_rng(seed), 30, 0.5, weights)

    (neutral, smile), blink = drawn(mouthSmile=0.9, cheekSquint=0.4), drawn(eyeBlink=1.0)[1]
    pose = fit_pose(marks.on(binding.weights @ neutral), marks.on(people.atlas.vertices))
    for frame in range(CYCLE):
        a, b = (np.sin(np.pi * np.clip((frame - start) / length, 0, 1)) ** 2 for start, length in (SMILE, BLINK))
        vertices = neutral + a * smile + b * blink
        dense = binding.weights @ vertices + binding.offsets / scale_of(pose)
        head = Head(
            Mesh.of(vertices, model.triangles),
            dense,
            fastlm.Landmarks(marks.names, marks.on(dense)),
            1 / scale_of(pose),
        )
        mesh = remeshed(head.moved(pose), Scanner(), rng)
        yield mesh.vertices * head.size, mesh.triangles, move(pose, head.landmarks.points) * head.size


def moving_face(bench, case):
    """The cycle is repeated under a head that keeps moving, with more noise that is new in every frame."""
    source, cycles, number = case
    rng = bench.rng(f"sequence {source}", number)
    cycle = list(smile_and_blink(source, rng.integers(2**32), rng))
    poses = [
        compose(turned(12 * np.sin(t / 9), 5 * np.sin(t / 7)), [5 * np.sin(t / 8), 0, 0]) for t in range(cycles * CYCLE)
    ]
    frames = (
        fastlm.Scan(move(pose, vertices) + rng.uniform(-0.05, 0.05, vertices.shape), triangles)
        for pose, (vertices, triangles, _) in zip(poses, cycle * cycles, strict=True)
    )
    tracked = zip(poses, fastlm.track(frames, units="mm", model=bench.model), strict=True)
    found = np.array([move(np.linalg.inv(pose), one.landmarks.points) for pose, one in tracked]).reshape(
        cycles, CYCLE, -1, 3
    )
    truth, names = np.array([marks for *_, marks in cycle]), bench.model.landmark_set().names
    found, truth = found - found[0, : SMILE[0]].mean(axis=0), truth - truth[0]
    at_rest = found[:, : SMILE[0]]
    jitter = np.sqrt(np.square(at_rest - at_rest.mean(axis=(0, 1))).sum(axis=-1).mean(axis=(0, 1))).max()
    stillest = apart(truth, 0).max(axis=0).argsort()[:20]
    wander = np.sqrt((found - truth).var(axis=(0, 1)).sum(axis=-1))[stillest]
    peaks, lags = [], []
    for stem in ("ch", "ps"):
        ours, true = (
            apart(one[..., [names.index(f"{stem}_{side}") for side in "lr"], :], 0).mean(-1) for one in (found, truth)
        )
        peaks.append(100 * ours.max(axis=1).mean() / true.max())
        lags.append(
            np.average(range(CYCLE), weights=ours.mean(axis=0) ** 4) - np.average(range(CYCLE), weights=true**4)
        )
    drift = apart(at_rest[-1].mean(axis=0), at_rest[0].mean(axis=0)).mean()
    return source, cycles * CYCLE, jitter, wander.mean(), wander.max(), *peaks, max(lags, key=abs), drift


def mannequin_frames():
    frames = np.load(DATA / "scans" / "mannequin_frames.npz")
    rays = (np.indices(frames["depth"].shape[1:])[::-1].transpose(1, 2, 0) - frames["centre"]) / frames["focal"]
    return [
        fastlm.Scan(np.dstack([rays * z, z])[z[..., 0] > 0]) for z in frames["depth"][..., None] * frames["mm_per_step"]
    ]


def sequences(bench, run):
    rows = run(
        moving_face,
        [("ict", bench.count(20), 0), ("anny", bench.count(4), 0), ("ict", 2, 1), ("anny", 2, 1), ("ict", 2, 2)],
    )
    heading = "Heads | Frames | Jitter at rest: worst landmark | Stillest 20 throughout: mean | Their worst"
    yield table("sequences", f"{heading} | Smile's peak, % | Blink's peak, % | Lag, frames | Drift", rows)

    results = [one for one in fastlm.track(mannequin_frames(), units="mm", model=bench.model) if one.observed.any()]
    marks = np.array([one.landmarks.points for one in results])
    aligned = np.array([move(fit_pose(one, np.median(marks[-3:], axis=0), scaling=False), one) for one in marks])
    errors = apart(aligned, aligned.mean(axis=0))
    row = len(results), errors.mean(), errors.mean(axis=0).max(), errors.mean(axis=1).max()
    yield table("mannequin", "Frames with a result, of 48 | Mean | Worst landmark | Worst frame", [row])


PARTS = pairs, sequences
