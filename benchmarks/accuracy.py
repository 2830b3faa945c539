"""The accuracy tables of the docs: `python -m benchmarks.accuracy DATA [TABLE...]`.

DATA is the folder of third-party data. No scan here is one that the model was trained, tuned or calibrated on.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import fastlm
from benchmarks import real_scans, trials
from benchmarks.tables import table
from fastlm.batch.parallel import Workers
from fastlm.recipe.population import Population
from fastlm.simulation.faceless import FACELESS
from fastlm.simulation.sitting import COVERED, SEEN
from fastlm.surface.pose import fit_pose, move


def groups(run, arguments):
    """Simulated: error by age, expression, pose, resolution, noise and condition."""

    def row(name):
        done = run(trials.in_group, [(name, number) for number in range(arguments.count)])
        found = [one for one in done if one]
        errors, offsets = np.array([one.errors for one in found]), np.array([one.offsets for one in found])
        # Each scan less the others' mean: what is left once a difference of definition is taken out.
        scatter = np.linalg.norm(offsets - offsets.mean(axis=0), axis=2).mean() * len(found) / (len(found) - 1)
        scaled, dense, radius, review = np.mean(
            [(one.errors.mean() / one.size, one.dense, one.radii.mean(), one.review) for one in found], axis=0
        )
        return (
            name,
            errors[:, found[0].classic].mean(),
            errors.mean(),
            scatter,
            scaled,
            dense,
            radius,
            f"{review:.0%}",
            len(done) - len(found),
        )

    heading = "Scans", "19 classic", "All 89", "Less bias", "At adult size", "Dense", "Radius", "Review", "Not found"
    table(heading, map(row, arguments.only or trials.GROUPS))


def surface(run, arguments):
    """Simulated: what is observed, how it lies on the scan, and folds."""
    observed, near, folds = np.array(run(trials.on_surface, range(2 * arguments.count))).T
    heading = "Neutral scans", "Seen points that are observed", "Observed within 0.3 mm", "Folded triangles"
    table(heading, [(len(folds), f"{observed.mean():.1%}", f"{near.mean():.2%}", int(folds.sum()))])


def deformations(run, arguments):
    """Simulated: how much of a 5 mm deformation shows."""
    rows = []
    for place in trials.DEFORMED:
        cases = [(place, axis, number) for axis in range(3) for number in range(arguments.count // 5)]
        shown = np.reshape(run(trials.deformed, cases), (3, -1)).mean(axis=1)
        rows.append((place, *(f"{share:.0%}" for share in shown)))
    table(("At", "Along the normal", "Sideways", "Up or down"), rows)


def honesty(run, arguments):
    """Simulated: the radius and the status, on clean scans, hard scans and surfaces with no face."""
    sets = {
        kind: run(trials.of_anyone, [(kind == "hard", number) for number in range(count * arguments.count // 50)])
        for kind, count in (("clean", 500), ("hard", 2000))
    }
    rows = []
    for kind, done in sets.items():
        found = [one for one in done if one]
        passed, good = [one for one in found if not one.review], [one for one in found if one.errors.mean() < 2]
        wrong = sum(one.errors.mean() > 5 for one in passed)
        stray = np.mean([(one.errors[one.states == SEEN] > 10).any() for one in passed])
        flagged = f"{1 - len(passed) / len(found):.1%}", f"{np.mean([one.review for one in good]):.1%}"
        rows.append((kind, len(done), len(done) - len(found), *flagged, wrong, f"{stray:.2%}"))
    table(
        (
            "Scans",
            "Count",
            "Not found",
            "Review",
            "Review, of those under 2 mm",
            "Ok but over 5 mm",
            "Ok with a seen landmark 10 mm off",
        ),
        rows,
    )

    rows = []
    for kind, done in (*sets.items(), ("both", sets["clean"] + sets["hard"])):
        errors, radii, states = (
            np.array([getattr(one, name) for one in done if one]) for name in ("errors", "radii", "states")
        )
        held = errors <= radii
        each = held.mean(axis=0)
        rows.append(
            (
                kind,
                errors.mean(),
                radii.mean(),
                f"{held.mean():.1%}",
                f"{each.min():.1%} to {each.max():.1%}",
                f"{held[states == COVERED].mean():.1%}",
            )
        )
    table(("Scans", "Mean error", "Mean radius", "Held", "Held, by landmark", "Held, of covered landmarks"), rows)

    outcomes = run(
        trials.without_face, [(kind, number) for kind in FACELESS for number in range(arguments.count * 4 // 5)]
    )
    table(
        ("Surfaces with no face", "Refused", "Review", "Ok"),
        [(len(outcomes), *map(outcomes.count, ("refused", "review", "ok")))],
    )


def real(run, arguments):
    """Real: error against the published labels, and agreement under changes that should change nothing."""
    model, data = fastlm.load_model(arguments.model), arguments.data
    errors = real_scans.label_errors(data, model=model)
    rows = []
    for name in (*real_scans.LABELS, "all"):
        distances, radii = np.array([value for (scan, _), value in errors.items() if name in (scan, "all")]).T
        rows.append((name, len(distances), distances.mean(), radii.mean(), f"{np.mean(distances <= radii):.0%}"))
    table(("Scan", "Labels", "Mean error", "Mean radius", "Held"), rows)

    rows, marks = [], {}
    for path in real_scans.paths(data):
        scan = fastlm.read_scan(path)
        result, rng = fastlm.detect(scan, model=model), np.random.default_rng(len(rows))
        points = marks[path.name] = result.landmarks.points * result.mm_per_unit
        vertices, shifts = scan.vertices * result.mm_per_unit, []
        for number in range(20):
            turn, shift, unit = (
                Rotation.random(random_state=rng).as_matrix(),
                rng.normal(0, 500, 3),
                (1, 10, 1000)[number % 3],
            )
            moved = fastlm.Scan((vertices @ turn.T + shift) / unit, scan.triangles[:, :: 1 - number % 2 * 2])
            shifts.append(distance((fastlm.detect(moved, model=model).landmarks.points * unit - shift) @ turn, points))
        mirrored = fastlm.detect(fastlm.Scan(vertices * [-1, 1, 1], scan.triangles), model=model).landmarks
        swapped = [
            name[:-1] + {"l": "r", "r": "l"}[name[-1]] if name[-2:] in ("_l", "_r") else name for name in mirrored
        ]
        cloud = fastlm.detect(fastlm.Scan(vertices), model=model).landmarks.points
        mirror = distance(np.array([mirrored[name] for name in swapped]) * [-1, 1, 1], points)
        rows.append((path.name, result.status, np.mean(shifts), max(shifts), mirror, distance(cloud, points)))
    table(("Scan", "Status", "Moved, mean of 20", "Moved, worst", "Mirrored", "As a point cloud"), rows)
    print(
        f"\nThe two resolutions of menpo agree within {distance(marks['menpo.ply'], marks['menpo_coarse.obj']):.2f} mm."
    )


def placement(run, arguments):
    """The mean face's landmarks beside the mean of 41 people whom two raters landmarked."""
    model = fastlm.load_model(arguments.model)
    with (arguments.data / "human_landmark_statistics.csv").open() as file:
        people = {row["landmark"]: row for row in csv.DictReader(file)}
    theirs = np.array([[float(row[f"mean_{axis}"]) for axis in "xyz"] for row in people.values()])
    anchors = model.anchors("farkas")
    ours = anchors.on(model.template.vertices)[[anchors.names.index(name) for name in people]]
    gaps = np.linalg.norm(move(fit_pose(ours, theirs), ours) - theirs, axis=1)
    spread = np.mean([float(row["between_people_rms"]) for row in people.values()])
    worst = f"{gaps.max():.2f} ({list(people)[gaps.argmax()]})"
    table(("Landmarks", "Mean distance", "Largest", "Between people"), [(len(gaps), gaps.mean(), worst, spread)])


def distance(a, b):
    return np.linalg.norm(a - b, axis=1).mean()


TABLES = {function.__name__: function for function in (real, placement, groups, surface, deformations, honesty)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--model", help="a model file, if not the shipped one")
    parser.add_argument("--count", type=int, default=50, help="scans in a group; the other counts go with it")
    parser.add_argument("--only", nargs="+", choices=trials.GROUPS, help="the groups to run")
    parser.add_argument("--seed", type=int, default=trials.REPORTED, help="take another while changing the method")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    bench = trials.Bench(
        Population.in_folder(arguments.data / "populations"), fastlm.load_model(arguments.model), arguments.seed
    )
    with Workers(arguments.jobs) as workers:
        for name in arguments.tables or TABLES:
            print(f"\n## {TABLES[name].__doc__}")
            TABLES[name](lambda trial, cases: list(workers.map(trial, cases, bench)), arguments)


if __name__ == "__main__":
    main()
