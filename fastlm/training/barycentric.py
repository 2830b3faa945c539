"""Tying a protocol's landmarks to the template, from where its labels lie on the dense fits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlm.formats import match_names
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP
from fastlm.model import BarycentricPoints, Model
from fastlm.training.observing import Observation
from fastlm.training.shrinking import shrunk
from fastlm_kernels.arrays import Bools, Floats, Ints

SAME_LANDMARK = 8.0  # mm: a namesake in the base model that lies further off is another point
MIRROR_ERROR = 1.0  # mm: how close a landmark's mirror image lies to its partner
STRAY = 4.0  # times the median distance from the labels' centre, and at least so many mm
USUAL_NOISE, USUAL_WORTH = 1.0, 4  # mm along an axis, and the number of labels that a pooled figure counts for
SAMPLED = 60  # scans: enough to tell roughly where a landmark lies
RINGS = 5  # of triangles round a vertex, within which a landmark stays. They do not cross the lips.
LEAST_LIFT = 0.3  # mm: a landmark that is closer to the surface lies on it
LIFTED_ALONE, LIFTED_TOGETHER = 3.0, 1.5  # standard errors off the surface: of one landmark, or of the median one
LONG_ARM = 10.0  # mm: a far vertex gives an offset more steadily than one this near


@dataclass(frozen=True, eq=False)
class Start:
    """The point of the template that a landmark's offset is measured from."""

    vertices: Ints  # (3,)
    weights: Floats  # (3,)
    inherited: bool  # whether it is the base model's landmark of the same name


def namesakes(names: Sequence[str], base: Model) -> dict[str, BarycentricPoints]:
    """The base's landmark for each of the names that it knows, in whatever spelling."""
    known: dict[str, BarycentricPoints] = {}
    for barycentric in reversed(list(base.landmark_sets.values())):
        known |= {name: barycentric.take([row]) for row, name in enumerate(barycentric.names)}
    return {name: known[match] for name, match in zip(names, match_names(names, known), strict=True) if match in known}


def learn_barycentric(
    names: tuple[str, ...], seen: Sequence[Observation], usable: Bools, base: Model
) -> BarycentricPoints:
    """From the labels that are usable (scans, L). Each landmark needs one."""
    labels, inherited = np.array([one.labels for one in seen]), namesakes(names, base)
    starts = []
    for column, name in enumerate(names):
        sample = [seen[row] for row in np.flatnonzero(usable[:, column])[:SAMPLED]]
        starts.append(_start(sample, column, inherited.get(name), base))
    origins = BarycentricPoints(
        names, np.array([one.vertices for one in starts]), np.array([one.weights for one in starts])
    )
    offsets, noise = _mean_offsets(labels - [origins.on(one.dense) for one in seen], usable)

    kept = np.array([one.inherited for one in starts])
    places = origins.on(base.template.vertices)[kept]
    apart = np.linalg.norm(places[:, None] * FLIP - places, axis=2)
    partners = np.column_stack([apart, np.full(len(apart), MIRROR_ERROR)]).argmin(axis=1)
    mirrored = partners[:, None] == np.arange(len(places))
    offsets[kept] = shrunk(offsets[kept], noise[kept], mirrored & mirrored.T)

    face = Mesh.of(sum(one.dense.astype(np.float64) for one in seen) / np.float64(len(seen)), base.template.triangles)
    targets = origins.on(face.vertices) + offsets
    feet = [_foot(face, start, target) for start, target in zip(starts, targets, strict=True)]
    on_surface = BarycentricPoints(names, *map(np.array, zip(*feet, strict=True)))
    lifts = np.linalg.norm(targets - on_surface.on(face.vertices), axis=1)
    scores = lifts / np.sqrt(noise)
    lifted = (lifts > LEAST_LIFT) & ((scores > LIFTED_ALONE) | (np.median(scores) > LIFTED_TOGETHER))
    for row, start in enumerate(starts):
        if _spans_a_gap(start, face.triangles):
            carrier = np.argsort(-start.weights)[:2]
            feet[row] = _reaching(face.vertices, start.vertices[carrier], start.weights[carrier], targets[row])
        elif lifted[row]:
            vertices, weights = feet[row]
            feet[row] = _reaching(face.vertices, vertices[[weights.argmax()]], np.ones(1), targets[row])
    vertices, weights = map(np.array, zip(*feet, strict=True))
    return BarycentricPoints(names, vertices.astype(np.int32), weights.astype(np.float32))


def _start(sample: Sequence[Observation], column: int, namesake: BarycentricPoints | None, base: Model) -> Start:
    """The namesake if the labels lie near it. Otherwise the vertex or base landmark that follows them best."""

    def distances(barycentric: BarycentricPoints) -> Floats:
        return np.linalg.norm([barycentric.on(one.dense) - one.labels[column] for one in sample], axis=2)

    if namesake is not None and np.median(distances(namesake)) < SAME_LANDMARK:
        return Start(namesake.vertices[0], namesake.weights[0], True)
    rows, known = np.unique([one.nearest[column] for one in sample]), base.landmark_set()
    choices = BarycentricPoints(
        (),
        np.vstack([rows[:, None].repeat(3, axis=1), known.vertices]),
        np.vstack([np.eye(3)[0 * rows], known.weights]),
    )
    best = np.minimum(distances(choices), SAME_LANDMARK).sum(axis=0).argmin()
    return Start(choices.vertices[best], choices.weights[best], False)


def _mean_offsets(offsets: Floats, usable: Bools) -> tuple[Floats, Floats]:
    """The means (L, 3) of offsets (scans, L, 3) without strays, and their variances (L,) along an axis."""
    offsets = np.where(usable[..., None], offsets, np.nan)
    distances = np.linalg.norm(offsets - np.nanmedian(offsets, axis=0), axis=2)
    counted = distances <= STRAY * np.maximum(np.nanmedian(distances, axis=0), 1)
    offsets[~counted] = np.nan
    means, counts = np.nanmean(offsets, axis=0), counted.sum(axis=0)
    squares = np.nansum((offsets - means) ** 2, axis=(0, 2)) / 3
    pooled = (squares.sum() + USUAL_WORTH * USUAL_NOISE**2) / ((counts - 1).sum() + USUAL_WORTH)
    return means, (squares + USUAL_WORTH * pooled) / (counts - 1 + USUAL_WORTH) / counts


def _foot(face: Mesh, start: Start, target: Floats) -> tuple[Ints, Floats]:
    """The closest point to the target, on the part of the surface round the start."""
    centre = start.vertices[start.weights.argmax()]
    reached = np.arange(len(face.vertices)) == centre
    triangles = face.triangles[np.abs(face.vertices - face.vertices[centre]).max(axis=1)[face.triangles[:, 0]] < 30]
    for _ in range(RINGS):
        around = triangles[reached[triangles].any(axis=1)]
        reached[around] = True
    if not len(around):
        return start.vertices, start.weights
    closest = SurfaceIndex(Mesh(face.vertices, around)).closest(target[None], np.inf)
    return around[closest.triangles[0]], closest.weights[0]


def _spans_a_gap(start: Start, triangles: Ints) -> bool:
    """Whether the point lies between two vertices that no triangle joins, as the stomion does."""
    (first, second), weights = start.vertices[np.argsort(-start.weights)[:2]], np.sort(start.weights)
    return weights[1] > 0.25 and first != second and second not in triangles[(triangles == first).any(axis=1)]


def _reaching(points: Floats, vertices: Ints, weights: Floats, target: Floats) -> tuple[Ints, Floats]:
    """An anchor at a target off the surface. It rides on the given vertices, with a little of one or two far ones."""
    weights = weights / weights.sum()
    origin = weights @ points[vertices]
    arms, chosen = points - origin, np.empty(0, int)
    while len(vertices) + len(chosen) < 3:
        # For every vertex at once: least squares with the arms so far and its own, with large weights penalised.
        tried = np.concatenate([np.broadcast_to(arms[chosen], (len(arms), len(chosen), 3)), arms[:, None]], axis=1)
        products = tried @ (target - origin)
        amounts = np.linalg.solve(
            tried @ tried.swapaxes(1, 2) + LONG_ARM**2 * np.eye(len(chosen) + 1), products[..., None]
        )[..., 0]
        chosen = np.append(chosen, (amounts * products).sum(axis=1).argmax())
    return np.append(vertices, chosen), np.append(weights * (1 - amounts[chosen[-1]].sum()), amounts[chosen[-1]])
