"""How well two or more ways of measuring agree."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, stdtrit

from fastlm_kernels.arrays import Floats

FEWEST = 3  # subjects: with fewer, a spread says nothing
LIMITS = 1.96  # standard deviations that hold 95% of the differences


class Icc(NamedTuple):
    icc: float = np.nan
    icc_low: float = np.nan  # of its 95% confidence interval
    icc_high: float = np.nan


class Limits(NamedTuple):
    n: int
    bias: float = np.nan
    bias_low: float = np.nan  # of its 95% confidence interval
    bias_high: float = np.nan
    sd: float = np.nan
    lower_limit: float = np.nan
    upper_limit: float = np.nan
    limit_margin: float = np.nan  # each limit's 95% confidence interval reaches this far either way


def icc(ratings: Floats) -> Icc:
    """Shrout and Fleiss's ICC(2,1), the absolute agreement of single ratings (subjects, raters), over complete rows."""
    ratings = ratings[np.isfinite(ratings).all(axis=1)]
    n, k = ratings.shape
    if n < FEWEST or np.ptp(ratings) == 0:
        return Icc()
    rows, columns, mean = ratings.mean(axis=1, keepdims=True), ratings.mean(axis=0), ratings.mean()
    subjects, raters = k * rows.var(ddof=1), n * columns.var(ddof=1)
    error = ((ratings - rows - columns + mean) ** 2).sum() / ((n - 1) * (k - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        value = (subjects - error) / (subjects + (k - 1) * error + k * (raters - error) / n)
        # Satterthwaite's degrees of freedom, for the mix of the raters' and the error's mean squares.
        of_raters, of_error = k * value * raters, (n * (1 + (k - 1) * value) - k * value) * error
        freedom = (of_raters + of_error) ** 2 / (of_raters**2 / (k - 1) + of_error**2 / ((n - 1) * (k - 1)))
        factors = np.array([1 / fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)])
        low, high = n * (factors * subjects - error) / (k * raters + (k * n - k - n) * error + n * factors * subjects)
    return Icc(float(value), float(low), float(high))


def limits_of_agreement(differences: Floats) -> Limits:
    """Bland and Altman's, over the differences that are not NaN."""
    known = differences[np.isfinite(differences)]
    if (n := len(known)) < FEWEST:
        return Limits(n, float(known.mean()) if n else np.nan)
    bias, sd = float(known.mean()), float(known.std(ddof=1))
    error = float(stdtrit(n - 1, 0.975)) * sd
    of_bias, of_limit = error / n**0.5, error * (1 / n + LIMITS**2 / (2 * (n - 1))) ** 0.5
    return Limits(n, bias, bias - of_bias, bias + of_bias, sd, bias - LIMITS * sd, bias + LIMITS * sd, of_limit)
