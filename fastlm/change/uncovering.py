"""Swollen skin that detection took for something in front of the face.

By itself, a scan of a badly swollen cheek looks like one with a hand on it. But a hand starts with a step, and a
swelling rises smoothly out of the skin round it, which then lies outside the other scan's.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastlm.change.pair import Pair
from fastlm.change.poses import along, lengths
from fastlm.change.sites import patches
from fastlm.change.surface import Surface
from fastlm.core.result import Result
from fastlm.geometry.transforms import move
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.normals import vertex_normals

RAISED = 1.5  # mm outside the other scan, from which skin is the flank of a swelling
LEAST_RIM = 6  # raised points beside unobserved ones. Fewer are a spike or a nostril.
STEP = 2.0  # mm by which a point may lie further out than its neighbours. A finger's edge is higher.
AGREEMENT = 0.5


def uncovered(pair: Pair, pose: Floats, result: Result, surface: Callable[[], Surface], *, later: bool) -> Result:
    """One of the pair's results, with its dense points laid on its swellings. `pose` is the pair's match."""
    sites, to_own = pair.sites, (pose if later else np.linalg.inv(pose)).astype(np.float32)
    own, other = (pair.later, pair.points) if later else (pair.points, pair.later)
    unseen = ~result.observed & ~sites.unsteady[sites.owner]
    rim = np.flatnonzero(pair.shared & (sites.rings @ unseen.astype(np.float32) > 0) & ~sites.outer[sites.owner])
    rises = along(move(np.linalg.inv(pose), pair.later[rim]) - pair.points[rim], pair.normals[rim])
    rim = rim[(rises if later else -rises) > RAISED]
    if len(rim) < LEAST_RIM or len(rim := rim[~_beside_hair(pair, unseen)[sites.owner[rim]]]) < LEAST_RIM:
        return result

    base, scan = move(to_own, other), surface()
    normals, offsets, reached = vertex_normals(base, sites.triangles), own - base, np.zeros(len(own), np.float32)
    reached[rim], observed = 1, result.observed.copy()
    while len(rows := np.flatnonzero(unseen & ((count := sites.rings @ reached) > 0))):
        unseen[rows] = False
        guess = (sites.rings[rows] @ (offsets * reached[:, None])) / count[rows, None]
        points, outward = base[rows] + guess, normals[rows]
        gaps = scan.gaps(points, outward, STEP, AGREEMENT)
        # Straight out to the surface: closest points would crowd towards the top.
        rises = np.nan_to_num(np.square(lengths(scan.offsets(points, STEP))) / np.where(gaps, gaps, 1)).clip(
            -STEP, STEP
        )
        points += outward * rises[:, None]
        points += scan.offsets(points, STEP)
        heights = along(guess, outward)
        # What rises again past the swelling's foot is hair.
        kept = np.isfinite(gaps) & ((heights > RAISED) | (heights + rises < RAISED))
        rows = rows[kept]
        offsets[rows], reached[rows], observed[rows] = points[kept] - base[rows], 1, True
    if not (new := observed & ~result.observed).any():
        return result
    dense = np.where(new[:, None], move(np.linalg.inv(result.pose), base + offsets), result.dense)
    return replace(result, dense=dense, observed=observed)


def _beside_hair(pair: Pair, unseen: Bools) -> Bools:
    """(S,): where hair may hang, beside an unseen patch that reaches the scalp."""
    sites = pair.sites
    hidden = sites.means @ unseen.astype(np.float32) > 0
    labels = patches(sites, hidden)
    return sites.hairy & sites.grown(hidden & (np.bincount(labels, hidden & sites.outer) > 0)[labels])
