"""The place on a range map whose patch bends least to and from a given patch (Gilani et al., eq. 6)."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.bending import whiten
from fastlm_kernels.jit import kernel
from fastlm_kernels.sample_grid import bilinear

# An affine map costs no energy, so without these limits a bump would match a dent, a plane or a cliff.
MOST_STRETCH = 2.0  # the factor by which a patch's relief may grow or shrink
MOST_TILT = 0.5  # mm per mm: the change in a patch's mean slope


@kernel
def _relief(heights: Floats, column: float, row: float, offsets: Floats, relief: Floats) -> tuple[float, float]:
    """Fill relief (m,) with a patch's heights above its own plane, and return that plane's slopes; NaN at a gap."""
    m = len(offsets)
    level = along = across = spread = 0.0
    for i in range(m):
        relief[i] = bilinear(heights, np.float32(column + offsets[i, 0]), np.float32(row + offsets[i, 1]))
        level += relief[i] / m
        along += relief[i] * offsets[i, 0]
        across += relief[i] * offsets[i, 1]
        spread += offsets[i, 0] ** 2
    along, across = along / spread, across / spread
    for i in range(m):
        relief[i] -= level + along * offsets[i, 0] + across * offsets[i, 1]
    return along, across


@kernel
def match_patches(
    source: Floats, target: Floats, offsets: Floats, seeds: Floats, starts: Ints, candidates: Floats, best: Floats
) -> None:
    """Fill best (S, 3) with the column, row and shape difference of each seed's best candidate; NaN if none is allowed.

    source and target are float32 maps. seeds (S, 2) are columns and rows of source, and seed s chooses among
    candidates[starts[s]:starts[s + 1]], in target. offsets (m, 2) lay out a patch, with a square's symmetry.
    """
    m = len(offsets)
    ours, patch, identity = np.empty((1, m)), np.empty((m, 3)), np.zeros((m, m))
    prepared, work, whitened = np.empty((2 * m + 4, m)), np.empty((m + 5, m)), np.empty(m)
    most = 0
    for s in range(len(seeds)):
        most = max(most, starts[s + 1] - starts[s])
    reliefs, forward = np.empty((most, m)), np.empty(most)
    for i in range(m):
        patch[i, 0], patch[i, 1], identity[i, i] = offsets[i, 0], offsets[i, 1], 1.0
    for s in range(len(seeds)):
        best[s, 0] = best[s, 1] = best[s, 2] = np.nan
        along, across = _relief(source, seeds[s, 0], seeds[s, 1], offsets, ours[0])
        if not math.isfinite(along):
            continue
        size = 0.0
        for i in range(m):
            patch[i, 2] = ours[0, i]
            size += ours[0, i] ** 2
        n, first, count = whiten(patch, identity, prepared), starts[s], starts[s + 1] - starts[s]
        for c in range(count):
            u, v = _relief(target, candidates[first + c, 0], candidates[first + c, 1], offsets, reliefs[c])
            shared = 0.0
            for i in range(m):
                shared += reliefs[c, i] * ours[0, i]
            forward[c] = np.inf
            if (
                size / MOST_STRETCH < shared < size * MOST_STRETCH
                and (u - along) ** 2 + (v - across) ** 2 < MOST_TILT**2
            ):
                for j in range(n):
                    whitened[j] = 0.0
                for i in range(m):
                    height = reliefs[c, i]
                    for j in range(n):
                        whitened[j] += prepared[m + i, j] * height
                forward[c] = 0.0
                for j in range(n):
                    forward[c] += whitened[j] ** 2
        # The way back needs a new factorisation for each candidate. It can only add energy, so most never need it.
        least = np.inf
        while True:
            chosen, energy = -1, least
            for c in range(count):
                if forward[c] < energy:
                    chosen, energy = c, forward[c]
            if chosen < 0:
                break
            forward[chosen] = np.inf
            for i in range(m):
                patch[i, 2] = reliefs[chosen, i]
            for j in range(whiten(patch, ours, work)):
                energy += work[m, j] ** 2
            if energy < least:
                least = energy
                best[s, 0], best[s, 1], best[s, 2] = (
                    candidates[first + chosen, 0],
                    candidates[first + chosen, 1],
                    least / 2,
                )
