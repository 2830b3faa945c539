"""One term's permutation test, for the whole shape and at each point (Freedman and Lane's scheme).

Each point is fitted on the rows that show it. The design is permuted and not the faces, so that all permutations are
one product of matrices.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fastlm.cohort.strata import Hypothesis
from fastlm_kernels.arrays import Bools, Floats

LEAST_INFORMATION = 0.5  # of what complete faces would tell about the term: a point with less is not tested
LEAST_FREEDOM = 0.25  # of their residual degrees of freedom. With fewer, a point's F is wild, and would set the bar.
# From so many residual degrees of freedom, what a permuted nuisance explains hardly varies. It is then not fitted.
AMPLE_FREEDOM = 200
SINGULAR = 1e-5  # a pivot this small, of columns of unit length, is rounding
LEAST_VARIANCE = 1e-8  # mm²: so is a residual this small
LEAST_SPREAD = 0.5  # of the pooled variance: a group of two or three may show none by chance
MOST_LEVERAGE = 0.7  # a term with more rests on one face, which has no variance of its own
TIE = 1e-4  # relative: a permutation whose F is this near the observed one equals it
POINTS_AT_ONCE = 128
NUMBERS_AT_ONCE = 2**24  # in the permuted design, and in its product with those points


@dataclass(frozen=True, eq=False)
class Outcome:
    tested: Bools  # (P,): the others count nowhere, and are NaN below
    squares: float  # the term's sum of squares
    f: float
    residual_df: int  # of a point that every face shows
    p: float
    local_p: Floats  # (P,): of the first coordinate, corrected by the largest F over all points
    effect: Floats  # (P, c, df): the coefficients of the term's columns


@dataclass(frozen=True, eq=False)
class _Block:
    """Some points, less what the nuisance explains."""

    points: np.ndarray  # (b,): which
    residuals: Floats  # (b, c, rows), 0 where unseen
    totals: Floats  # (b, c): their sums of squares
    lacking: np.ndarray  # the rows that lack any of the points
    holes: Floats  # (b, lacking): 1 where unseen
    counts: Floats  # (b,): the rows that show each point


def permutation_test(
    values: Floats, seen: Bools, hypothesis: Hypothesis, count: int, seed: int, advance: Callable[[float], None]
) -> Outcome:
    """Test values (P, c, scans), which are 0 where not seen (P, scans). `advance` gets the share that is done."""
    basis, df = np.hstack([hypothesis.nuisance, hypothesis.tested]), hypothesis.tested.shape[1]
    rows, width = basis.shape
    tested, effect = np.zeros(len(values), bool), np.full((*values.shape[:2], df), np.nan)
    local, sums, freedom = np.full(len(values), np.nan), np.zeros(2), np.zeros(len(values))

    intercept = int(hypothesis.stratum.means > 0)
    moved = basis if rows - width < AMPLE_FREEDOM else np.hstack([basis[:, :intercept], hypothesis.tested])
    moved, rng = moved.astype(values.dtype), np.random.default_rng(seed)
    step = max(NUMBERS_AT_ONCE // (max(rows, 3 * POINTS_AT_ONCE) * moved.shape[1] * (moved.shape[1] + 3) // 4), 1)
    null_sums, null_peaks, null_spreads = np.zeros((2, count)), np.zeros(count), np.zeros(count)
    scatter, leverages = np.zeros((2, rows)), np.square(hypothesis.tested).sum(axis=1)
    for start in range(0, count, step):
        chunk = slice(start, min(start + step, count))
        order, signs = hypothesis.stratum.shuffles(chunk.stop - start, rng)
        designs = np.ascontiguousarray((moved[order.T] * signs.T[..., None]).swapaxes(1, 2))
        products = None if seen.all() else _products(designs)
        for done, block, coefficients in _blocks(values, seen, hypothesis):
            if not start:
                squares, errors = _fit(block, basis[..., None], _products(basis[..., None]), df, intercept)
                tested[block.points], effect[block.points] = True, coefficients @ hypothesis.coefficients.T
                freedom[block.points] = block.counts - width
                local[block.points] = _ratios(squares[:, 0], errors[:, 0], df, block.counts - width)[:, 0]
                sums += squares.sum(), errors.sum()
                scatter += _scatter(block)
            squares, errors = _fit(block, designs, products, df, intercept)
            peaks = _ratios(squares[:, 0], errors[:, 0], df, block.counts - moved.shape[1]).max(axis=0)
            null_peaks[chunk] = np.maximum(null_peaks[chunk], peaks)
            null_sums[:, chunk] += squares.sum(axis=(0, 1), dtype=float), errors.sum(axis=(0, 1), dtype=float)
            advance((start + done * (chunk.stop - start)) / count)
        variances = np.divide(scatter[0], scatter[1], out=np.ones(rows), where=scatter[1] > 0)
        null_spreads[chunk] = _spreads(leverages[order], variances, null_sums[:, chunk])
    if not tested.any():
        return Outcome(tested, np.nan, np.nan, rows - width, np.nan, local, effect)
    typical = freedom[tested].mean(keepdims=True)
    f = _ratios(sums[:1, None], sums[1:, None], df, typical)[0]
    null = _ratios(null_sums[:1], null_sums[1:], df, typical + width - moved.shape[1])[0]
    spread = _spreads(leverages[None], variances, sums[:, None])
    local[tested] = _p_values(local[tested] / spread, null_peaks / null_spreads, rows - width)
    p = _p_values(f / spread, null / null_spreads, rows - width)
    return Outcome(tested, float(sums[0]), float(f[0]), rows - width, float(p[0]), local, effect)


def _blocks(values: Floats, seen: Bools, hypothesis: Hypothesis) -> Iterator[tuple[float, _Block, Floats]]:
    """(the share that is done, the next points that can be tested, their effects (b, c, df) along `tested`)."""
    basis, split = np.hstack([hypothesis.nuisance, hypothesis.tested]), hypothesis.nuisance.shape[1]
    rows, width = basis.shape
    outer, narrow = np.einsum("ri,rj->rij", basis, basis).reshape(rows, -1), basis.astype(values.dtype)
    order = np.argsort(seen.sum(axis=1), kind="stable")  # complete points come together, and are quicker
    for start in range(0, len(order), POINTS_AT_ONCE):
        points = order[start : start + POINTS_AT_ONCE]
        data, known = hypothesis.stratum.rows_of(values[points], seen[points])
        lacking, counts = np.flatnonzero(~known.all(axis=0)), known.sum(axis=1)
        grams = np.eye(width) - (~known[:, lacking] @ outer[lacking]).reshape(-1, width, width)
        spreads, axes = np.linalg.eigh(grams[:, :split, :split])
        inverse = axes * ((spreads > SINGULAR) / spreads.clip(SINGULAR))[:, None] @ axes.swapaxes(1, 2)
        information = grams[:, split:, split:] - grams[:, split:, :split] @ inverse @ grams[:, :split, split:]
        kept = np.linalg.eigvalsh(information)[:, 0] >= LEAST_INFORMATION - SINGULAR
        kept &= counts - width >= LEAST_FREEDOM * (rows - width)
        if not kept.any():
            continue
        data, known, shape = data[kept], known[kept], (int(kept.sum()), values.shape[1])
        flat = data.reshape(-1, rows)
        fitted = (flat @ narrow[:, :split]).reshape(*shape, split) @ inverse[kept].astype(values.dtype)
        flat -= fitted.reshape(len(flat), split) @ narrow[:, :split].T
        data = flat.reshape(*shape, rows)
        if len(lacking):
            data *= known[:, None]
        totals = np.einsum("bcr,bcr->bc", data, data)
        block = _Block(points[kept], data, totals, lacking, (~known[:, lacking]).astype(values.dtype), counts[kept])
        effects = (flat @ narrow[:, split:]).reshape(*shape, -1) @ np.linalg.inv(information[kept])
        yield min((start + POINTS_AT_ONCE) / len(order), 1), block, effects


def _products(designs: Floats) -> Floats:
    """(rows, pairs, B): the upper triangle of each row's outer product, for designs (rows, k, B)."""
    return np.concatenate([designs[:, [one]] * designs[:, one:] for one in range(designs.shape[1])], axis=1)


def _fit(block: _Block, designs: Floats, products: Floats | None, df: int, intercept: int) -> tuple[Floats, Floats]:
    """(b, c, B) twice: the sums of squares of the last `df` columns of orthonormal designs (rows, k, B), and error."""
    (rows, width, count), shape = designs.shape, block.totals.shape
    # Residuals sum to 0 in any order, so the intercept needs no product.
    scores = block.residuals.reshape(-1, rows) @ designs[:, intercept:].reshape(rows, -1).astype(block.totals.dtype)
    scores = scores.reshape(*shape, width - intercept, count)
    if products is None or not len(block.lacking):
        parts = np.square(scores, out=scores)
    else:
        lost = (block.holes @ products[block.lacking].reshape(len(block.lacking), -1)).astype(scores.dtype, copy=False)
        grams = np.split(-lost.reshape(shape[0], -1, count), np.cumsum(range(width, 1, -1)), axis=1)
        parts = _eliminate(scores, grams, intercept)
    return parts[:, :, -df:].sum(axis=2), block.totals[..., None] - parts.sum(axis=2)


def _eliminate(scores: Floats, grams: list[Floats], intercept: int) -> Floats:
    """What each column explains after those before it. grams[i] (b, k - i, B) is row i of the Gram matrix, less 1."""
    for column, gram in enumerate(grams):
        pivot = gram[:, :1] + 1
        inverse = (pivot > SINGULAR) / np.maximum(pivot, SINGULAR)
        factors = gram[:, 1:] * inverse
        for later, other in enumerate(grams[column + 1 :]):
            other -= factors[:, later, None] * gram[:, later + 1 :]
        if column >= intercept:
            own = scores[:, :, column - intercept]
            scores[:, :, column - intercept + 1 :] -= factors[:, None] * own[:, :, None]
            own *= own * inverse
    return scores


def _ratios(squares: Floats, errors: Floats, df: int, freedom: Floats) -> Floats:
    """F, for sums of squares (b, B) and residual degrees of freedom (b,)."""
    return squares / df / np.maximum(errors / freedom[:, None].astype(errors.dtype), LEAST_VARIANCE)


def _scatter(block: _Block) -> Floats:
    """(2, rows): each row's sum of squares, and that of an average row over the points that it shows."""
    usual = block.totals.sum(axis=1) / block.counts
    scatter = np.array([np.einsum("bcr,bcr->r", block.residuals, block.residuals)] * 2, np.float64)
    scatter[1] = usual.sum()
    scatter[1, block.lacking] = usual @ (1 - block.holes)
    return scatter


def _spreads(leverages: Floats, variances: Floats, sums: Floats) -> Floats:
    """(B,): the residual variance of the rows that a term rests on, over that of all rows. F is divided by it.

    As in Welch's test, a small group that varies more, as patients do, then does not pass for one with another mean.
    leverages (B, rows); variances (rows,) average 1 and still hold the effect; sums (2, B) are the term's and error's.
    """
    df, share = leverages[0].sum(), sums[0] / np.maximum(sums.sum(axis=0), LEAST_VARIANCE)
    own = np.square(leverages[0]).sum() / df  # how much of the effect lies in those rows
    if own > MOST_LEVERAGE:
        return np.ones(len(leverages))
    left = (leverages @ variances - own * share * len(variances)) / df
    return np.maximum(left / np.maximum((1 - own) * (1 - share), SINGULAR), LEAST_SPREAD)


def _p_values(observed: Floats, null: Floats, freedom: int) -> Floats:
    """The observed order counts as one of the permutations, so no p is 0."""
    # Compared as shares of the variance, since rounding in a small residual makes a large F inexact.
    shares = np.sort(null / (null + freedom))
    beyond = len(null) - np.searchsorted(shares, observed / (observed + freedom) * (1 - TIE))
    return (1 + beyond) / (1 + len(null))
