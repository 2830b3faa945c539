"""The statistics of `fastlm cohort --formula`: false findings, and a planted difference."""

from functools import cache
from itertools import product

import numpy as np

from benchmarks.accuracy import apart, percent, population, table
from fastlm.cohort import fit_effects
from fastlm.simulation import Scanner, scan_head
from fastlm.simulation.head import bulged
from fastlm_kernels.normals import vertex_normals
from tests.reference.studies import bump, results_of, sheet_of, small_template

POOL = 1500  # heads, from which each study draws its people
PERMUTATIONS = 199
CHEEK, CHEEK_WIDTH = 2.0, 12.0  # mm: the planted swelling's height and standard deviation
# Each study's people, formula, and the term that has no effect.
STUDIES = {
    "Two groups": (40, "age + group", "group"),
    "Six against six": (12, "age + group", "group"),
    "Age confounds the groups": (40, "age + group", "group"),
    "The same, with 300 people": (300, "age + group", "group"),
    "An interaction, beside two real effects": (40, "age * group", "age:group"),
    "Repeat scans: groups": (30, "age + group", "group"),
    "Repeat scans: visits": (30, "group + visit", "visit"),
    "Repeat scans: groups by visit, beside two real effects": (30, "group * visit", "group:visit"),
    "Age confounds, and one group's chins are inferred 5 mm out": (40, "age + group", "group"),
    "The smaller group, a fifth, varies 1.3 times as much": (60, "age + group", "group"),
}


@cache
def pool(seed):
    heads = (population().head(np.random.default_rng([seed, number])) for number in range(POOL))
    return np.array([head.dense[small_template()[0]] * head.size for head in heads], float)


def null_study(bench, case):
    kind, number = case
    (count, formula, term), rng, heads = STUDIES[kind], bench.rng(kind, number), pool(bench.seed)
    faces, middle = heads[rng.choice(POOL, count, replace=False)], heads.mean(axis=0)
    group = np.arange(count) % 5 < (1 if "smaller" in kind else 2) if count > 12 else np.arange(count) < 6
    age = rng.normal(30, 5, count) + 14 * group * ("confounds" in kind or "same" in kind)  # a correlation of 0.8
    faces += (age - 30)[:, None, None] * (0.3 * bump((0, -70, -15), 30) + 0.2 * bump())
    if "smaller" in kind:
        faces[group] = middle + 1.3 * (faces[group] - middle)
    person = np.repeat(np.arange(count), rng.integers(1, 5, count) if "Repeat" in kind else 1)
    visit = np.arange(len(person)) - np.searchsorted(person, person)
    faces, seen = faces[person], np.ones((len(person), len(middle)), bool)
    if "Repeat" in kind:  # each scan departs a little from its person, and each person drifts in a way of their own
        drifts, noise = (heads[rng.integers(POOL, size=size)] - middle for size in (count, len(person)))
        faces += 0.2 * noise + 0.1 * visit[:, None, None] * drifts[person]
    if "real effects" in kind:
        faces += (4 * group[person] + visit)[:, None, None] * bump()
    if "inferred" in kind:
        seen[np.ix_(group & (rng.random(count) < 0.8), middle[:, 1] < -35)] = False
        seen &= np.linalg.norm(middle - middle[rng.integers(len(middle), size=count), None], axis=2) > 20
        faces[~seen] += [0, 0, 5]
    results = results_of(faces, seen)
    columns = {"person": person, "visit": visit, "age": age[person], "group": np.where(group, "a", "b")[person]}
    effect = fit_effects(results, sheet_of(results, **columns), formula, permutations=PERMUTATIONS, seed=number)[term]
    return effect.p, effect.p_local


def false_findings(bench, run):
    """Studies in which the tested term has no effect."""
    rows = []
    for kind, (people, _, term) in STUDIES.items():
        found = np.array(run(null_study, product([kind], range(bench.count(200))))) <= 0.05
        rows.append((kind, people, f"`{term}`", len(found), *map(percent, found.T)))
    yield table("false-findings", "Study | People | Term | Studies | p at most 0.05, % | p_local at most 0.05, %", rows)


def cheek_scan(bench, case):
    """The result for a head with or without the swelling."""
    number, swollen = case
    head, template = population().head(bench.rng("cheek", number)), bench.model.template
    if swollen:
        top = cheek_point(bench)
        normal = vertex_normals(head.dense.astype(np.float32), template.triangles)[top]
        head = bulged(head, head.dense[top], CHEEK_WIDTH, CHEEK / head.size * normal)
    made = scan_head(head, Scanner(), bench.rng(f"cheek scan {swollen}", number), clothes=False)
    return bench.detect(made.scan, units="mm")


def cheek_point(bench):
    marks, vertices = bench.model.landmark_set(), bench.model.template.vertices
    return apart(vertices, marks.on(vertices)[marks.names.index("chk_l")]).argmin()


def planted_cheek(bench, run):
    """People are scanned and detected with and without a swollen left cheek, and then drawn into two groups."""
    count, top = bench.count(100, 12), cheek_point(bench)
    cases = list(product(range(2 * count), [False, True]))
    found = dict(zip(cases, run(cheek_scan, cases), strict=True))

    def study(controls, patients):
        own = [case for case in (*product(controls, [False]), *product(patients, [True])) if found[case]]
        results = {f"{number}-{swollen}": found[number, swollen] for number, swollen in own}
        groups = ["case" if swollen else "control" for _, swollen in own]
        sheet = sheet_of(results, group=groups, person=[number for number, _ in own])
        fit = fit_effects(results, sheet, "group", permutations=PERMUTATIONS)
        effect, away = fit["group"], apart(fit.mean_face.vertices, fit.mean_face.vertices[top])
        size, marked = effect.contrasts[0].outward[top], away[effect.p_map <= 0.05] / CHEEK_WIDTH
        return effect.p <= 0.05, any(marked < 1), any(marked > 3), size, abs(size / CHEEK - 1) <= 0.15

    orders = [bench.rng("cheek groups", number).permutation(2 * count) for number in range(bench.count(40))]
    designs = {
        "Other people as controls": [study(order[:count], order[count:]) for order in orders],
        "The same people as controls": [study(order[:count], order[:count]) for order in orders[:5]],
    }
    rows = []
    for name, studies in designs.items():
        *hits, sizes, close = map(np.array, zip(*studies, strict=True))
        rows.append((name, len(studies), *map(percent, hits), sizes.mean(), sizes.std(), percent(close)))
    heading = (
        "Design | Studies | Found by p, % | Marked in its place, % | Marked elsewhere, % | Mean size | Its SD"
        " | Within 15%, %"
    )
    yield table("planted-cheek", heading, rows)


PARTS = false_findings, planted_cheek
