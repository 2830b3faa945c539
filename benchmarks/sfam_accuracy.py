"""Occlusion, training and texture: `python -m benchmarks.sfam_accuracy DATA WORK TABLE...`. WORK keeps the scans."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from pykdtree.kdtree import KDTree

import fastlm
from benchmarks.sfam_scans import PROTOCOL, Protocol, Scans, occluded, recoloured, rotation_of, to_scan
from fastlm.evaluation.tables import confusion_table
from fastlm.recipe.features import CLASSES, true_class
from fastlm.simulation.sitting import COVERED, SEEN

TRAINING = range(1000, 1100)
MAIN = ("hand over eye", "hand over mouth", "glasses")


def errors(result, made):
    return np.linalg.norm(result.landmarks.points - made.landmarks.points, axis=1)


def detected(scan, **options):
    try:
        return fastlm.detect(scan, **options)
    except fastlm.NoFaceError:
        return None


def bare_scans(scans, model, method="auto", count=60):
    """Number -> (scan, result), for the test scans whose face is found."""
    pairs = {
        number: (made := scans.get(number), detected(made.scan, model=model, method=method)) for number in range(count)
    }
    print(f"No face found on {sum(result is None for _, result in pairs.values())} of {count} bare scans")
    return {number: pair for number, pair in pairs.items() if pair[1]}


def occlusion(scans, model, method):
    print("| Occluder | All | Covered | Visible | The same, bare | Covered and listed | Listed and covered | No face |")
    bare = bare_scans(scans, model, method, 100)
    plain = {number: errors(result, made) for number, (made, result) in bare.items()}
    truth, found = {}, {}
    for kind in CLASSES:
        rows, lost = [], 0
        for number in list(bare)[: None if kind in (None, *MAIN) else 30]:
            made = scans.get(number, kind)
            result = detected(made.scan, model=model, method=method) if kind else bare[number][1]
            truth[number, kind], found[number, kind] = (
                true_class(made, kind),
                result.occlusion_class if result else "no face",
            )
            lost += result is None
            if result:
                listed = [name in result.occluded for name in made.landmarks]
                rows.append((errors(result, made), plain[number], made.visibility, listed))
        error, before, states, listed = map(np.array, zip(*rows, strict=True))
        covered, seen = states == COVERED, states == SEEN
        means = " | ".join(f"{part.mean():.2f}" for part in (error, error[covered], error[seen], before[seen]))
        print(f"| {kind} | {means} | {listed[covered].mean():.0%} | {covered[listed].mean():.0%} | {lost} |")
    for kinds in ((None, *MAIN), ("hair", "scarf", "mask")):
        print(*confusion_table({key: name for key, name in truth.items() if key[1] in kinds}, found), sep="\n")


def real(scans, model, method):
    """With no labels to speak of, a landmark's truth is its place on the scan as it was."""
    rows, truth, found = {kind: [] for kind in MAIN}, {}, {}
    for name, scan in scans.real():
        bare = fastlm.detect(scan, model=model, method=method)
        print(f"{name}: {bare.occlusion_class}; covered: {' '.join(bare.occluded)}")
        for number in range(5 * len(MAIN)):
            kind = MAIN[number % len(MAIN)]
            covered_scan, hidden = occluded(scan, bare, kind, np.random.default_rng([*name.encode(), number]))
            result = detected(covered_scan, model=model, method=method)
            truth[name, number], found[name, number] = CLASSES[kind][0], result.occlusion_class if result else "no face"
            if result:
                moved = np.linalg.norm(result.landmarks.points - bare.landmarks.points, axis=1) * bare.mm_per_unit
                rows[kind].append((moved, hidden))
    print("| Occluder | Moved, all | Covered | Visible |")
    for kind, pairs in rows.items():
        moved, hidden = map(np.array, zip(*pairs, strict=True))
        print(f"| {kind} | {moved.mean():.2f} | {moved[hidden].mean():.2f} | {moved[~hidden].mean():.2f} |")
    print(*confusion_table(truth, found), sep="\n")


def trained(scans, base, protocol, numbers, noise):
    made, rng = [scans.get(number) for number in numbers], np.random.default_rng(numbers[0])
    with warnings.catch_warnings(action="ignore"):
        labels = [protocol.labels(one, noise, rng) for one in made]
        return fastlm.train_model([one.scan for one in made], labels, base=base, jobs=1)


def hundred(scans, model, method):
    tests = bare_scans(scans, model).values()
    print("| Shift | Shipped | auto | sfam | sfam without colour |")
    for on_skin in (True, False):
        protocol = Protocol(0, on_skin)
        own, rows = trained(scans, model, protocol, TRAINING, 1.0), []
        for made, _ in tests:
            runs = [
                (made, model, "auto"),
                (made, own, "auto"),
                (made, own, "sfam"),
                (recoloured(made, None), own, "sfam"),
            ]
            results = [fastlm.detect(one.scan, model=which, method=how).landmarks for one, which, how in runs]
            rows.append([[result[name] for name in PROTOCOL] - protocol.truth(made) for result in results])
        means = np.linalg.norm(rows, axis=3).mean(axis=(0, 2))
        print(f"| {'along the skin' if on_skin else 'in space'} | {' | '.join(f'{mean:.2f}' for mean in means)} |")


def ten(scans, model, method):
    """The share of the shift that is removed, along its direction and by the length of the bias that is left."""
    tests = [(made, result.dense) for made, result in bare_scans(scans, model).values()]
    print("| Shift | Noise along an axis | Along the shift | By length | Error before | After |")
    for on_skin, noise in ((True, 3**-0.5), (True, 1.0), (False, 1.0)):
        rows = []
        for trial in range(4):
            protocol = Protocol(trial, on_skin)
            own = trained(scans, model, protocol, TRAINING[10 * trial : 10 * trial + 10], noise).anchors()
            misses = np.array(
                [
                    [(anchors.on(dense) - protocol.truth(made)) @ rotation_of(made).T for made, dense in tests]
                    for anchors in (protocol.shipped, own)
                ]
            )
            before, after = misses.mean(axis=1)
            lengths = np.linalg.norm([before, after], axis=2).mean(axis=1)
            along = 1 - (before * after).sum() / (before * before).sum()
            rows.append([along, 1 - lengths[1] / lengths[0], *np.linalg.norm(misses, axis=3).mean(axis=(1, 2))])
        along, length, before, after = np.mean(rows, axis=0)
        shift = "along the skin" if on_skin else "in space"
        print(f"| {shift} | {noise:.2f} | {along:.0%} | {length:.0%} | {before:.2f} | {after:.2f} |")


def texture(scans, model, method):
    def slid(made, x, y):
        vertices = made.scan.vertices
        return made.scan.colors[KDTree(vertices).query(vertices + to_scan(made, np.array([x, y, 0.0])))[1]]

    rng, tests = np.random.default_rng(0), bare_scans(scans, model).values()
    changes = {
        "none": lambda made: None,
        "good": lambda made: made.scan.colors,
        "dark": lambda made: (made.scan.colors / 25 + rng.uniform(0, 3, made.scan.colors.shape)).astype(np.uint8),
        "2 mm off": lambda made: slid(made, 0, 2),
        "4 mm off": lambda made: slid(made, 2.8, -2.8),
        "10 mm off": lambda made: slid(made, 0, 10),
        "scrambled": lambda made: rng.permutation(made.scan.colors),
    }
    for name, change in changes.items():
        made = [recoloured(one, change(one)) for one, _ in tests]
        mean = np.mean([errors(fastlm.detect(one.scan, model=model, method="sfam"), one) for one in made])
        print(f"| {name} | {mean:.3f} |")


def main():
    tables = {table.__name__: table for table in (occlusion, real, hundred, ten, texture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--model")
    parser.add_argument("--method", default="auto", help="for the tables occlusion and real")
    parser.add_argument("--source", choices=["ict", "anny"], default="ict")
    arguments = parser.parse_args()
    scans, model = Scans(arguments.data, arguments.work, arguments.source), fastlm.load_model(arguments.model)
    for name in arguments.tables:
        tables[name](scans, model, arguments.method)


if __name__ == "__main__":
    main()
