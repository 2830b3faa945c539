"""Whether held-out controls get a z of mean 0 and standard deviation 1, at every age."""

from itertools import islice, pairwise

import numpy as np

from benchmarks.accuracy import percent, population, table
from fastlm.cohort.norms import learn_norms
from fastlm.formats import write_csv
from fastlm.measuring import measure
from tests.reference.true_results import result_of

BANDS = (1, 3, 6, 10, 14, 18, 30, 60)  # years
CONTROLS, HELD_OUT = 80, 200  # in each band
MANY_CONTROLS, MANY_HELD_OUT = 400, 600


def person(bench, case):
    """The true dense points, with no scanning. The sexes differ in size, by more as they grow."""
    group, number, (youngest, oldest) = case
    rng = bench.rng(group, number)
    age, male = np.expm1(rng.uniform(*np.log1p([youngest, oldest]))), rng.random() < 0.5
    head = population().head(rng, "anny", years=age)
    size = head.size * (1 + male * np.interp(age, [10, 18], [0.015, 0.06]))
    return (size * head.dense).astype(np.float32), age, "male" if male else "female"


def study(bench, run, group, ranges):
    people = {
        f"{number:05}": one for number, one in enumerate(run(person, [(group, *case) for case in enumerate(ranges)]))
    }
    sheet = bench.folder / f"{group}.csv"
    write_csv(sheet, ["scan", "age", "sex"], [(name, *one[1:]) for name, one in people.items()])
    return {name: result_of(one[0]) for name, one in people.items()}, sheet, people


def scored(norms, measured, sheet):
    """(the z of the people who have any, on the measures that all of them have; which people those are)."""
    z = norms.score(measured, sheet).z
    covered = np.isfinite(z).any(axis=1)
    return z[covered][:, np.isfinite(z[covered]).all(axis=0)], covered


def fitting(z):
    return percent((np.abs(z.mean(axis=0)) <= 0.15) & (np.abs(z.std(axis=0) - 1) <= 0.15))


def held_out(bench, run):
    bands, rows = list(pairwise(BANDS)), []
    norms = learn_norms(*study(bench, run, "controls", bands * CONTROLS)[:2], jobs=1)
    for band in bands:
        results, sheet, people = study(bench, run, f"from {band[0]}", [band] * bench.count(HELD_OUT, 30))
        z, covered = scored(norms, measure(results, jobs=1), sheet)
        maps = np.array([norms.departure(results[name], *people[name][1:]).z for name in np.array([*results])[covered]])
        figures = (
            z.mean(),
            z.std(),
            100 * np.mean(np.abs(z) > 2),
            fitting(z),
            np.nanmean(maps),
            np.nanstd(maps),
        )
        rows.append((f"{band[0]} to {band[1]}", 100 * covered.mean(), *figures))
    heading = (
        "Years | Given a z, % | Mean z | SD | Beyond 2, % | Measures within 0.15 on both, % | Map: mean z | Map: SD"
    )
    yield table("norms", heading, rows)


def more_controls(bench, run):
    """Whether single measures miss the bounds by chance, which more people cure, or by the fit, which they do not."""
    bands, rows = list(pairwise(BANDS)), []
    results, sheet, _ = study(bench, run, "controls", bands * MANY_CONTROLS)
    few = dict(islice(results.items(), len(bands) * CONTROLS))
    norms = [learn_norms(controls, sheet, jobs=1) for controls in (few, results)]
    for band in bands:
        results, sheet, _ = study(bench, run, f"from {band[0]}", [band] * bench.count(MANY_HELD_OUT, 30))
        measured = measure(results, jobs=1)
        rows.append((f"{band[0]} to {band[1]}", *(fitting(scored(one, measured, sheet)[0]) for one in norms)))
    yield table("more-controls", f"Years | With {CONTROLS} controls a band, % | With {MANY_CONTROLS}, %", rows)


PARTS = held_out, more_controls
