"""The default method on simulated scans."""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.accuracy import apart, columns, percent, population, table
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move, scale_of
from fastlm.recipe.population import EXPRESSIONS
from fastlm.simulation import RIGS, Scanner, random_scanner, scan_head
from fastlm.simulation.faceless import FACELESS, faceless
from fastlm.simulation.head import CONDITIONS, bulged, with_condition
from fastlm_kernels.normals import vertex_normals

PAIRED = [f"{name}_{side}" for name in ("en", "ex", "ac", "sbal", "cph", "ch") for side in "lr"]
CLASSIC = ["g", "n", "prn", "sn", "ls", "li", "pg", *PAIRED]  # those that raters agree on best
AGES = {"under 1": (0, 1), "1 to 5": (1, 5), "5 to 15": (5, 15), "20 to 55": (20, 55), "over 60": (60, 85)}
# A group is ICT's neutral adults on a clinic's scanner, but for what it names.
GROUPS = {
    "neutral": {},
    "neutral, fine scanner": {"cameras": RIGS["round"], "resolution": 1.0, "bridging": 0.5, "blur": 0.3},
    "neutral, the head's own mesh": {"cameras": RIGS["round"], "modelled": True},
    "any expression": {"expressions": list(EXPRESSIONS)[1:]},
    **{name: {"expressions": [name]} for name in ("smile", "open mouth", "closed eyes")},
    **{f"Anny, {name}": {"source": "anny", "years": years} for name, years in AGES.items()},
    "beard": {"beard": True},
    **{name: {"condition": name} for name in CONDITIONS},
    **{f"one camera, {yaw} degrees": {"cameras": ((yaw, -8),)} for yaw in (0, 30, 60)},
    "half a face": {"cuts": ((1, 0, 0, 8),)},
    **{f"{step} mm mesh": {"resolution": step} for step in (1, 2, 3)},
    **{f"{noise} mm noise": {"noise": noise} for noise in (0.5, 1)},
}
DEFORMED = ("prn", "al_l", "ch_l", "li", "ex_l", "en_l", "pg", "chk_l")
DEFORMATION, DEFORMATION_WIDTH = 5.0, 12.0  # mm


def capture(rng, source="ict", expressions=("neutral",), years=(30, 30), beard=False, condition=None, **scanner):
    head = population().head(rng, source, rng.choice(expressions), rng.uniform(*years))
    head = with_condition(head, condition, rng) if condition else head
    return scan_head(head, replace(random_scanner(rng), **{"crop": None, "cuts": ()} | scanner), rng, beard=beard)


def in_group(bench, case):
    name, number, model = case
    made = capture(bench.rng(name, number), **GROUPS[name])
    if result := bench.detect(made.scan, units="mm", model=model or bench.model):
        errors, scale = apart(result.landmarks, made.landmarks), scale_of(made.pose)
        offsets = (result.landmarks.points - made.landmarks.points) @ made.pose[:3, :3].T / scale  # in the face's axes
        classic, radius = errors[np.isin(result.landmarks.names, CLASSIC)], np.mean([*result.uncertainty.values()])
        figures = classic.mean(), errors.mean(), errors.mean() * scale, apart(result.dense, made.dense).mean(), radius
        return figures, offsets, result.status == "review"


def groups(bench, run, names=GROUPS, model=None, title="groups"):
    rows, count = [], bench.count(50)
    for name in names:
        figures, offsets, review = columns(run(in_group, product([name], range(count), [model])))
        # Each scan less the others' mean: what is left once a difference of definition is taken out.
        scatter = apart(offsets, offsets.mean(axis=0)).mean() * len(offsets) / (len(offsets) - 1)
        rows.append((name, *np.insert(figures.mean(axis=0), 2, scatter), percent(review), count - len(review)))
    yield table(
        title, "Scans | 19 classic | All | Less bias | At adult size | Dense | Radius | Review, % | Not found", rows
    )


def another_population(bench, run):
    if not bench.ict_model:
        return print("Skipped: give --ict-model")
    yield from groups(bench, run, ("neutral", "Anny, 1 to 5", "Anny, 20 to 55"), bench.ict_model, "another-population")


def on_surface(bench, number):
    made = capture(bench.rng("surface", number))
    result, index = bench.detect(made.scan), SurfaceIndex(Mesh.of(made.scan.vertices, made.scan.triangles))
    a, b, c = np.stack([move(result.pose, result.dense), bench.model.template.vertices], axis=1)[result.triangles.T]
    folded = np.cross(b - a, c - a).prod(axis=1).sum(axis=1) <= 0  # facing against the template
    return (
        result.observed[made.seen].mean(),
        index.closest(result.dense[result.observed], 0.3).found.mean(),
        folded.sum(),
    )


def surface(bench, run):
    observed, near, folds = columns(run(on_surface, range(bench.count(100))))
    heading = "Neutral scans | Seen points that are observed, % | Observed within 0.3 mm, % | Folded triangles"
    yield table("surface", heading, [(len(folds), percent(observed), percent(near), folds.sum())])


def followed(bench, case):
    """The share of a deformation at a landmark that the landmark follows."""
    place, axis, number = case
    head = population().head(bench.rng("deformed", number))
    normals = vertex_normals(np.require(head.dense, np.float32, "CW"), bench.model.template.triangles)
    normal = normals[apart(head.dense, head.landmarks[place]) < 8].mean(axis=0)
    sideways = np.cross([0, 1, 0], normal)
    direction = (normal, sideways, np.cross(normal, sideways))[axis] * (-1) ** number
    shift, found = DEFORMATION * direction / np.linalg.norm(direction), []
    for one in (head, bulged(head, head.landmarks[place], DEFORMATION_WIDTH, shift)):
        made = scan_head(one, Scanner(RIGS["round"], resolution=1.2), bench.rng("scanner", number), clothes=False)
        found.append(move(made.pose, bench.detect(made.scan).landmarks[place]))
    return (found[1] - found[0]) @ shift / DEFORMATION**2


def deformations(bench, run):
    shares = np.reshape(run(followed, product(DEFORMED, range(3), range(bench.count(10, 1)))), (len(DEFORMED), 3, -1))
    rows = zip(DEFORMED, *100 * shares.mean(axis=2).T, strict=True)
    yield table("deformations", "At | Along the normal, % | Sideways, % | Up or down, %", rows)


def of_anyone(bench, case):
    hard, number = case
    made = population().any_scan(bench.rng(f"hard {hard}", number), hard=hard)
    if result := bench.detect(made.scan, units="mm"):
        states, radii = [*result.visibility.values()], [*result.uncertainty.values()]
        return apart(result.landmarks, made.landmarks), radii, states, result.status == "review"


def without_face(bench, case):
    rng = bench.rng(*case)
    result = bench.detect(faceless(case[0], population().anyone(rng), rng))
    return result.status if result else "refused"


def honesty(bench, run):
    """The radius and the status, on clean scans, hard scans and surfaces with no face."""
    clean, hard = (run(of_anyone, product([hard], range(bench.count(n)))) for hard, n in ((False, 500), (True, 2000)))
    holding, statuses = [], []
    for kind, done in {"clean": clean, "hard": hard, "both": clean + hard}.items():
        errors, radii, states, review = columns(done)
        held, means, stray = errors <= radii, errors.mean(axis=1), ((errors > 10) & (states == "seen")).any(axis=1)
        shares = held, held.mean(axis=0).min(), held.mean(axis=0).max(), held[states == "covered"]
        holding.append((kind, errors.mean(), radii.mean(), *map(percent, shares)))
        flagged, passed = (
            map(percent, (review, review[means < 2])),
            ((means[~review] > 5).sum(), percent(stray[~review])),
        )
        statuses.append((kind, len(done), done.count(None), *flagged, *passed))
    heading = "Scans | Mean error | Mean radius | Held, % | Least of a landmark, % | Most, % | Of covered landmarks, %"
    yield table("uncertainty", heading, holding)
    heading = "Scans | Count | Not found | Review, % | Of those under 2 mm, % | Ok but over 5 mm"
    yield table("status", f"{heading} | Ok with a seen landmark 10 mm off, %", statuses[:2])
    outcomes = run(without_face, product(FACELESS, range(bench.count(40, 1))))
    row = len(outcomes), *map(outcomes.count, ("refused", "review", "ok"))
    yield table("no-face", "Surfaces with no face | Refused | Review | Ok", [row])


PARTS = groups, another_population, surface, deformations, honesty
