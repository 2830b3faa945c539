"""Least squares for the movements of sites that gaps pull on, and that links tie together."""

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def add_gaps(normals: Floats, gaps: Floats, weights: Floats, slots: Ints, held: Floats, pulls: Floats) -> None:
    """Add each of gaps (n,), along its normal, to the matrix held (S, 3, 3) and the vector pulls (S, 3) of its slot."""
    for p in range(len(gaps)):
        for i in range(3):
            weighted = weights[p] * normals[p, i]
            pulls[slots[p], i] += weighted * gaps[p]
            for j in range(3):
                held[slots[p], i, j] += weighted * normals[p, j]


@kernel
def fill_band(own: Floats, ends: Ints, ties: Floats, band: Floats) -> None:
    """Add the sites' own matrices (S, 3, 3) and their links' ties (E, 3, 3) to a lower band (3 S, width), by columns.

    ends (2, E) are each link's sites, of which one may be -1, for fixed. `own` is spent.
    """
    for link in range(len(ties)):
        low, high = min(ends[0, link], ends[1, link]), max(ends[0, link], ends[1, link])
        for i in range(3):
            for j in range(3):
                if low >= 0:
                    own[low, i, j] += ties[link, i, j]
                own[high, i, j] += ties[link, i, j]
                if low >= 0:
                    band[3 * low + j, 3 * (high - low) + i - j] -= ties[link, i, j]
    for site in range(len(own)):
        for i in range(3):
            for j in range(i + 1):
                band[3 * site + j, i - j] += own[site, i, j]
