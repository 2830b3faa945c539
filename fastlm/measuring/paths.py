"""Shortest paths between landmarks, over a face's dense points, by fast marching.

A front crosses every face of one template in nearly the same order. So that order is found once, on the mean face, and
replayed with no queue. Where a check along the path finds that it did not suit, the face gets a march of its own.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.marching import FastMarcher, fast_march
from fastlm.geometry.mesh import Mesh
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.fans import vertex_fans
from fastlm_kernels.lanes import WIDTH
from fastlm_kernels.surface_paths import place_ends, sweep, trace_back

FURTHEST_OFF = 5.0  # mm: a landmark further from the dense points is beyond their template's edge
GUESSES = 16  # dense points round a landmark's usual place, among whose triangles it is sought first
ON_SKIN = 0.3  # mm: a landmark this near one of those triangles lies on it
# The replay keeps to where a path this many times as long as the mean face's, and this many mm more, could go.
SLACK, MARGIN = 1.05, 3.0
FIRST_POINTS, FIRST_ROUNDS = 24, 3  # round the source the order depends on its exact place, so every update is repeated
MOST_GAIN = 0.15  # mm that further updates may promise along a path: a tenth of the uncertainty of its ends


class Routes:
    """The paths to measure on every face of one template."""

    def __init__(self, face: Floats, triangles: Ints, nearest: Mapping[str, int], legs: Sequence[tuple[str, str]]):
        """`face` is any one of the template, in mm, and `nearest` has the row of a dense point near each landmark."""
        self.ends = tuple(dict.fromkeys(name for leg in legs for name in leg))
        # An end that many legs share serves them all with one march.
        uses = Counter(name for leg in legs for name in leg)
        self._legs = [[self.ends.index(n) for n in sorted(leg, key=lambda name: (-uses[name], name))] for leg in legs]
        self._triangles = np.array(triangles, np.int32, order="C")
        self._fans, marcher = vertex_fans(self._triangles, len(face)), FastMarcher(face, triangles)
        times = [marcher.march(nearest[name]) for name in self.ends]
        self._guesses = _triangles_at([np.argsort(one)[:GUESSES] for one in times], *self._fans)
        self._sources, self._targets = np.transpose(self._legs)
        corridors: dict[int, Bools] = {}
        for source, target in self._legs:
            longest = SLACK * times[source][nearest[self.ends[target]]] + MARGIN
            corridors[source] = corridors.get(source, False) | (times[source] + times[target] <= longest)
        self._updates = {
            source: _updates(face, self._triangles, times[source], near) for source, near in corridors.items()
        }

    def walk(self, dense: Floats, observed: Bools, ends: Floats, usable: Bools) -> Floats:
        """(2, legs): each length over the straight distance, and the share of its way that crosses inferred points.

        Dense points and ends are float32, in mm. The ratio is NaN where there is no path, or an end is not usable.
        """
        places, under = ends.copy(), np.empty(len(ends), np.int32)
        place_ends(dense, self._triangles, places, ON_SKIN, self._guesses, under)
        if (strays := usable & (under < 0)).any():
            closest = SurfaceIndex(Mesh(dense, self._triangles)).closest(ends[strays], FURTHEST_OFF)
            places[strays], under[strays] = closest.points, closest.triangles
        corners, usable = self._triangles[under], usable & (under >= 0)
        found = np.full((len(self._legs), 3), np.nan)
        times: Floats = np.empty(len(dense))
        for source, updates in self._updates.items():
            legs = {row: end for row, (start, end) in enumerate(self._legs) if start == source and usable[end]}
            if not (legs and usable[source]):
                continue
            sweep(dense, places[source], corners[source], updates, times)
            for replayed in (True, False):
                for row, end in legs.items():
                    found[row] = trace_back(dense, *self._fans, observed, times, places[end], corners[end])
                if not replayed or all(found[row, 2] <= MOST_GAIN for row in legs):
                    break
                times = self._marched(dense, places[source], corners[source])
        sources, targets = self._sources, self._targets
        with np.errstate(divide="ignore", invalid="ignore"):
            found[:, 0] = np.maximum(found[:, 0] / np.linalg.norm(ends[sources] - ends[targets], axis=1), 1)
        # Within one triangle the way is straight, and the march would go round by a corner.
        found[usable[sources] & usable[targets] & (under[sources] == under[targets]), 0] = 1
        found[~np.isfinite(found[:, 0])] = np.nan, 0, 0
        return found[:, :2].T

    def _marched(self, dense: Floats, source: Floats, corners: Ints) -> Floats:
        """The source becomes a vertex, with three triangles laid over the one that it lies in."""
        overlaid = np.column_stack([np.full(3, len(dense)), corners, np.roll(corners, 1)])
        return fast_march(np.vstack([dense, source]), np.vstack([self._triangles, overlaid]), len(dense))[:-1]


def _triangles_at(groups: Sequence[Ints], starts: Ints, fans: Ints) -> Ints:
    """A row for each group of vertices: the triangles at them, each once, and then over again to fill the row."""
    rows = [dict.fromkeys(t for v in group for t in fans[starts[v] : starts[v + 1], 2].tolist()) for group in groups]
    width = WIDTH * (max(map(len, rows)) // WIDTH + 1)
    return np.array([np.resize([*row], width) for row in rows], np.int32)


def _updates(face: Floats, triangles: Ints, times: Floats, corridor: Bools) -> Ints:
    """(U, 3): a vertex, and the two that the front reaches it through, in the order of these times."""
    corridor, first = corridor.copy(), np.argsort(times)[:FIRST_POINTS]
    corridor[triangles[corridor[triangles.T].any(axis=0)]] = corridor[first] = True
    rows = triangles[corridor[triangles.T].all(axis=0)][:, [0, 1, 2, 1, 2, 0, 2, 0, 1]].reshape(-1, 3)
    rows = rows[np.argsort(times[rows[:, 0]], kind="stable")]
    opening = rows[np.isin(rows[:, 0], first)]
    own, *others = times[rows.T]
    early, late = np.minimum(*others), np.maximum(*others)
    # The front can reach an obtuse corner before both ends of the edge that it came through.
    obtuse = np.einsum("na,na->n", *(face[rows[:, side]] - face[rows[:, 0]] for side in (1, 2))) < 0
    through = (late < own) | (obtuse & (early < own))
    alone = (early < own) & ~np.isin(rows[:, 0], rows[late < own, 0])
    when = np.concatenate([late[through], early[alone]])
    ordered = np.concatenate([rows[through], rows[alone]])[np.argsort(when, kind="stable")]
    return np.concatenate([*[opening] * FIRST_ROUNDS, ordered])
