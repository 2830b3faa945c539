"""Sliding-window normalised correlation (Zhao et al., equation 9)."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel

FLAT = 1e-11  # of the region's variance: what a window has below this is rounding
BLOCK = 5  # taps are taken 5 by 5, which fit in registers, so that each load serves five products
LANES = 16  # float32 in the widest vector register, and in a cache line
STRETCH = 1024  # outputs at a time, whose totals stay in the fastest cache

Five = tuple[float, float, float, float, float]


@kernel
def correlate(regions: Floats, patches: Floats, scores: Floats) -> bool:
    """Fill scores with the zero-mean normalised correlation of each patch at each offset in its region.

    regions (L, H, W), patches (L, h, w), scores (L, H-h+1, W-w+1) float32. A flat window or patch scores 0.
    Stops, and returns False, at an image that is not finite.
    """
    (height, width), (rows, columns) = regions.shape[1:], patches.shape[1:]
    tall, wide = -(-rows // BLOCK) * BLOCK, -(-columns // BLOCK) * BLOCK
    # A region is taken as one long row, so that the loops are long. Windows that wrap round are not copied out.
    span = (height - rows + 1) * width
    length = -(-(span + (BLOCK - 1) * width) // LANES) * LANES
    values, taps = np.zeros(length + tall * width + wide, np.float32), np.zeros((tall, wide), np.float32)
    room = np.empty(BLOCK * length + LANES, np.float32)
    totals = room[-np.int64(room.ctypes.data) % (4 * LANES) // 4 :][: BLOCK * length]
    flat, spreads = np.empty(rows * columns, np.float32), np.empty(span, np.float32)
    sums, squares = np.empty(span + wide), np.empty(span + wide)
    sums[span:] = squares[span:] = 0
    for n in range(len(regions)):
        energy, norm = _centre(regions[n].reshape(-1), values), _centre(patches[n].reshape(-1), flat)
        if not energy + norm < np.inf:
            return False
        scale = 1 / np.sqrt(norm) if norm else 0.0
        for y in range(rows):
            for x in range(columns):
                taps[y, x] = flat[y * columns + x] * scale
        for k in range(len(totals)):
            totals[k] = 0
        for start in range(0, length, STRETCH):
            for y in range(0, tall, BLOCK):
                for x in range(0, wide, BLOCK):
                    line = values[start + y * width + x :]
                    _add_block(line, taps, y, x, totals[start:], length, min(STRETCH, length - start))
        _sum_down(values, width, rows, span, sums, squares)
        _spread_across(sums, squares, columns, 1 / (rows * columns), spreads)
        _normalise(totals, length + width, np.float32(FLAT * energy * rows * columns / (height * width)), spreads)
        for y in range(height - rows + 1):
            line, out = spreads[y * width :], scores[n, y]
            for x in range(len(out)):
                out[x] = line[x]
    return True


@inline
def _centre(values: Floats, out: Floats) -> float:
    """Subtract the mean, and return the sum of squares. Starting from the first value keeps a flat image exactly 0."""
    first, total, energy = values[0], np.float32(0), np.float32(0)
    for k in range(len(values)):
        out[k] = values[k] - first
        total += out[k]
    mean = total / np.float32(len(values))
    for k in range(len(values)):
        out[k] -= mean
        energy += out[k] * out[k]
    return float(energy)


@inline
def _five(values: Floats, k: int) -> Five:
    return values[k], values[k + 1], values[k + 2], values[k + 3], values[k + 4]


@inline
def _add(total: float, a: Five, b: Five) -> float:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4]


@inline
def _parts(totals: Floats, step: int) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    return totals, totals[step:], totals[2 * step :], totals[3 * step :], totals[4 * step :]


@inline
def _add_block(values: Floats, taps: Floats, y: int, x: int, totals: Floats, step: int, count: int) -> None:
    """Each of the block's rows adds to a part of totals of its own."""
    a, b, c = _five(taps[y], x), _five(taps[y + 1], x), _five(taps[y + 2], x)
    d, e = _five(taps[y + 3], x), _five(taps[y + 4], x)
    p, q, r, s, t = _parts(totals, step)
    for k in range(count):
        window = _five(values, k)
        p[k], q[k], r[k] = _add(p[k], a, window), _add(q[k], b, window), _add(r[k], c, window)
        s[k], t[k] = _add(s[k], d, window), _add(t[k], e, window)


@inline
def _sum_down(values: Floats, width: int, rows: int, span: int, sums: Floats, squares: Floats) -> None:
    """Sums of `rows` values down each column, and of their squares. Variances need the double precision."""
    for x in range(width):
        sums[x] = squares[x] = 0
    for row in range(rows):
        line = values[row * width :]
        for x in range(width):
            sums[x] += line[x]
            squares[x] += np.float64(line[x]) * line[x]
    for start in range(width, span, width):
        leaving, entering = values[start - width :], values[start + (rows - 1) * width :]
        above, here = sums[start - width :], sums[start:]
        squares_above, squares_here = squares[start - width :], squares[start:]
        for x in range(width):
            new, old = np.float64(entering[x]), np.float64(leaving[x])
            here[x], squares_here[x] = above[x] + (new - old), squares_above[x] + (new - old) * (new + old)


@inline
def _spread_across(sums: Floats, squares: Floats, columns: int, share: float, spreads: Floats) -> None:
    """Each window's sum of squares about its mean."""
    total = energy = 0.0
    for k in range(columns):
        total, energy = total + sums[k], energy + squares[k]
    sums_ahead, squares_ahead = sums[columns:], squares[columns:]
    for k in range(len(spreads)):
        spreads[k] = energy - total * total * share
        total += sums_ahead[k] - sums[k]
        energy += squares_ahead[k] - squares[k]


@inline
def _normalise(totals: Floats, step: int, least: np.float32, spreads: Floats) -> None:
    """Turn each spread into its window's score."""
    p, q, r, s, t = _parts(totals, step)
    one = np.float32(1)
    for k in range(len(spreads)):
        score = (p[k] + q[k] + r[k] + s[k] + t[k]) / np.sqrt(spreads[k]) if spreads[k] > least else np.float32(0)
        spreads[k] = one if score > one else -one if score < -one else score
