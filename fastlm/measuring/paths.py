"""Shortest paths between landmarks, over a face's dense points, by fast marching."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlm.geometry import fast_march
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh, edges_of
from fastlm_kernels.arrays import Bools, Floats, Ints

FURTHEST_OFF = 5.0  # mm: a landmark further from the dense points is beyond their template's edge
# Marching first keeps to where a path this many times the straight distance could go, which is most of the saving.
USUAL_DETOUR = 1.3
MARGIN = 4.0  # mm: added to that, so that the triangles along such a path are whole


@dataclass(frozen=True, eq=False)
class Routes:
    """The paths to measure on every face of one template."""

    triangles: Ints
    neighbours: list[list[int]]
    ends: tuple[str, ...]  # landmarks
    legs: tuple[tuple[str, str], ...]
    marches: dict[int, list[tuple[int, int]]]  # a row of `ends` to march from -> (leg, row of its other end)

    @staticmethod
    def of(triangles: Ints, count: int, legs: Sequence[tuple[str, str]]) -> "Routes":
        legs = tuple(dict.fromkeys(legs))
        ends = tuple(dict.fromkeys(name for leg in legs for name in leg))
        # An end that many legs share serves them all with one march; the shorter legs of a tie cost no more.
        uses = Counter(name for leg in legs for name in leg)
        marches: dict[int, list[tuple[int, int]]] = {}
        for number, leg in enumerate(legs):
            source, target = sorted(leg, key=lambda name: (-uses[name], name))
            marches.setdefault(ends.index(source), []).append((number, ends.index(target)))
        neighbours: list[list[int]] = [[] for _ in range(count)]
        for a, b in edges_of(triangles)[0].tolist():
            neighbours[a].append(b)
            neighbours[b].append(a)
        return Routes(triangles, neighbours, ends, legs, marches)


def walk(routes: Routes, face: tuple[Floats, Bools, Floats, Bools]) -> tuple[Floats, Floats]:
    """For each leg: (its length over the straight distance, the share of its way that crosses inferred points).

    The face is (dense points in mm, which are observed, the ends, which ends to use). NaN where there is no path.
    """
    dense, observed, ends, usable = face
    detours, inferred = np.full(len(routes.legs), np.nan), np.zeros(len(routes.legs))
    if not np.isfinite(dense).all():
        return detours, inferred
    closest = SurfaceIndex(Mesh.of(dense, routes.triangles)).closest(ends, FURTHEST_OFF)
    usable = usable & closest.found
    # Each end becomes a vertex, with three triangles laid over the one that it lies in.
    corners, added = routes.triangles[closest.triangles], len(dense) + np.arange(len(ends))
    fans = np.stack([np.repeat(added[:, None], 3, axis=1), corners, np.roll(corners, 1, axis=1)], axis=2)
    vertices = np.concatenate([dense, closest.points], dtype=np.float64)
    triangles = np.concatenate([routes.triangles, fans[usable].reshape(-1, 3)], dtype=np.int32)
    axes, columns = vertices.T.astype(np.float32, order="C"), triangles.T.astype(np.intp, order="C")
    away = [np.sqrt(((axes - axes[:, end, None]) ** 2).sum(axis=0)) for end in added]
    for source, legs in routes.marches.items():
        legs = [(leg, target) for leg, target in legs if usable[source] and usable[target]]
        if not legs:
            continue
        targets = added[[target for _, target in legs]]
        longest = USUAL_DETOUR * away[source][targets]
        near = np.any([away[source] + away[t] < most + MARGIN for (_, t), most in zip(legs, longest, strict=True)], 0)
        times = fast_march(vertices, triangles[near[columns].any(axis=0)], added[source])
        if not (times[targets] <= longest).all():
            times = fast_march(vertices, triangles, added[source])
        for leg, target in legs:
            length, chord = times[added[target]], np.linalg.norm(ends[source] - ends[target])
            if np.isfinite(length):
                # Within one triangle the way is straight, and the march would go round by a corner.
                alone = closest.triangles[source] == closest.triangles[target]
                detours[leg] = 1.0 if alone else max(length / chord, 1.0)
                inferred[leg] = 1 - observed[_descend(routes.neighbours, times, corners[target].tolist())].mean()
    return detours, inferred


def _descend(neighbours: list[list[int]], times: Floats, start: list[int]) -> list[int]:
    """The vertices along the way back to the source, from the earliest of `start`."""
    way = [min(start, key=times.item)]
    while times.item(step := min(neighbours[way[-1]], key=times.item)) < times.item(way[-1]):
        way.append(step)
    return way
