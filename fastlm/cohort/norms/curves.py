"""A mean and a spread as smooth functions of age and sex, by penalised splines (Eilers and Marx 1996).

Age counts as log(1 + years), on which faces grow about evenly from birth. Curves are tabulated at its steps.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from fastlm.cohort.norms.ages import OLDEST
from fastlm_kernels.arrays import Bools, Floats, Ints

STEP = 0.01  # of log(1 + years): four days at birth, six weeks at ten
STEPS = round(np.log1p(OLDEST) / STEP) + 1
FEWEST, FEWEST_OF_SEX = 20, 10  # people: with 20, a standard deviation is known to a sixth
NEAR = 35  # steps: ages this near are alike, such as 7 to 14 at ten years, or 21 to 43 at thirty
FEWEST_NEAR, FEWEST_NEAR_OF_SEX = 8, 3  # people
SEGMENTS = 8  # enough for the spurts of infancy and of puberty
SPLINES = SEGMENTS + 3
PEOPLE_PER_FREEDOM = 6  # a curve with more degrees of freedom would begin to trace single people
FLATTENING = 1e-3  # a growing penalty makes a curve straight and, this much later, level
SPREAD_ROUNDS = 4
PUBERTY, SPURT_YEARS, SPURT = 14.0, 2.5, 0.5  # the spurt's middle and its spread, and what it adds to log(1 + years)
GROWN, ADULT_PACE, SLOWING = 19.0, 0.25, 7.0  # the age from which faces change at this share of the pace; how abruptly


def step_of(ages: Floats) -> Ints:
    return np.rint(np.log1p(ages) / STEP).astype(int)


def age_of(steps: Ints) -> Floats:
    return np.expm1(STEP * steps)


@dataclass(frozen=True, eq=False)
class Controls:
    """Who each scan is of. Each array is (n,)."""

    steps: Ints
    sexes: Ints  # 0 or 1
    people: Ints

    def take(self, rows: Bools) -> "Controls":
        return Controls(self.steps[rows], self.sexes[rows], self.people[rows])

    @property
    def count(self) -> int:
        return len(np.unique(self.people))

    @property
    def weights(self) -> Floats:
        """Each person weighs 1, however many scans they have."""
        return 1 / np.bincount(self.people)[self.people]

    def near(self) -> Ints:
        """(STEPS,): the people who have a scan within NEAR of each step."""
        order = np.lexsort((self.steps, self.people))
        starts, stops, same = self.steps[order] - NEAR, self.steps[order] + NEAR + 1, np.diff(self.people[order]) == 0
        starts[1:][same] = np.maximum(starts[1:], stops[:-1])[same]
        rises, falls = (np.bincount(np.clip(one, 0, STEPS), minlength=STEPS + 1) for one in (starts, stops))
        return np.cumsum(rises - falls)[:STEPS]

    def between(self) -> Bools:
        """(STEPS,): the ages of scans, and those between two that are near each other."""
        inside, steps = np.zeros(STEPS, bool), np.unique(self.steps)
        inside[steps] = True
        for start, stop in pairwise(steps):
            inside[start:stop] |= stop - start <= NEAR
        return inside


def coverage(controls: Controls, known: Bools) -> tuple[Bools, Bools]:
    """((2, STEPS): the sexes and ages that the known scans can speak for, (n,): those scans).

    A scan far from the others is not used: a curve would pass through it, and so give it away.
    """
    given, covered = controls.take(known), np.zeros((2, STEPS), bool)
    for sex in (0, 1):
        if (own := given.take(given.sexes == sex)).count >= FEWEST_OF_SEX:
            covered[sex] = (given.near() >= FEWEST_NEAR) & (own.near() >= FEWEST_NEAR_OF_SEX)
    used = known & covered[controls.sexes, controls.steps]
    kept = controls.take(used)
    enough = kept.count >= FEWEST
    return covered & kept.between() & enough, used & enough


def _maturity() -> Floats:
    """(STEPS,): log(1 + years), but quicker in puberty and slower after it, so that a straight line is nearly right."""
    even = STEP * np.arange(STEPS)
    spurt = SPURT / (1 + np.exp((PUBERTY - np.expm1(even)) / SPURT_YEARS))
    return even + spurt - (1 - ADULT_PACE) * np.logaddexp(0, SLOWING * (even - np.log1p(GROWN))) / SLOWING


def basis(controls: Controls) -> Floats:
    """(2, STEPS, 2 * SPLINES): cubic B-splines over the controls' ages, for the sexes' mean and their difference."""
    maturity = _maturity()
    low, high = maturity[controls.steps.min()], maturity[controls.steps.max()]
    places = np.clip((maturity - low) / max(high - low, NEAR * STEP), 0, 1) * SEGMENTS
    away = np.abs(places[:, None] - np.arange(-1, SEGMENTS + 2))
    splines = (np.maximum(2 - away, 0) ** 3 - 4 * np.maximum(1 - away, 0) ** 3) / 6
    return np.array([np.hstack([splines, (sex - controls.sexes.mean()) * splines]) for sex in (0, 1)])


@cache
def _penalties() -> Floats:
    bends, slopes = (np.diff(np.eye(SPLINES), order, axis=0) for order in (2, 1))
    rough = bends.T @ bends + FLATTENING * slopes.T @ slopes
    of_mean, of_difference = np.kron(np.diag([1, 0]), rough), np.kron(np.diag([0, 1]), rough + 1e-5 * np.eye(SPLINES))
    return np.array([10.0**a * of_mean + 10.0**b * of_difference for a in range(-2, 7) for b in range(-1, 8, 2)])


@dataclass(frozen=True, eq=False)
class Smooth:
    coefficients: Floats  # (2 * SPLINES, columns)
    inverse: Floats  # their covariance, over the variance of a row of weight 1
    penalty: Floats  # the likeliest

    def leverage(self, rows: Floats) -> Floats:
        return ((rows @ self.inverse) * rows).sum(axis=-1)


def smooth(rows: Floats, values: Floats, weights: Floats, people: int) -> Smooth:
    """Fit values (n, columns), averaged over penalties by Akaike's weights. All columns share them."""
    weighted = rows.T * weights
    gram, products = weighted @ rows, weighted @ values
    inverses = np.linalg.inv(gram + _penalties())
    fits, freedom = inverses @ products, np.einsum("pij,ji->p", inverses, gram)
    total = weights @ (values**2).sum(axis=1)
    squares = np.maximum(total - ((2 * products - gram @ fits) * fits).sum(axis=(1, 2)), 1e-14 * total + 1e-300)
    scores = people * np.log(squares) + 2 * freedom * people / np.maximum(people - freedom - 1, 1e-9)
    scores[freedom > max(people / PEOPLE_PER_FREEDOM, freedom.min())] = np.inf
    shares = np.exp((scores.min() - scores) / 2)
    shares /= shares.sum()
    return Smooth(np.tensordot(shares, fits, 1), np.tensordot(shares, inverses, 1), _penalties()[shares.argmax()])


def smooth_variance(splines: Floats, controls: Controls, squares: Floats) -> tuple[Floats, Floats]:
    """Each (2, STEPS): the expected square, by a gamma model, and the factor that allows for its own error."""
    rows, weights = splines[controls.sexes, controls.steps], controls.weights
    level = np.average(squares, weights=weights)
    logs = np.zeros(len(squares))
    for _ in range(SPREAD_ROUNDS):
        excess = squares / level / np.exp(logs) - 1
        fit = smooth(rows, (logs + excess)[:, None], weights, controls.count)
        logs = np.clip(rows @ fit.coefficients[:, 0], -5, 5)
    dispersion = np.average(excess**2, weights=weights)
    # Far from all controls the leverage has no bound, and nothing is covered there.
    return level * np.exp(splines @ fit.coefficients[:, 0]), np.exp(np.minimum(dispersion * fit.leverage(splines), 10))


def growth_curve(controls: Controls, values: Floats) -> Floats:
    """(2, 2, STEPS): the mean, and the standard deviation of a new person about it. NaN where not covered."""
    covered, used = coverage(controls, np.isfinite(values))
    if not used.any() or np.ptp(values[used]) == 0:
        return np.full((2, 2, STEPS), np.nan)
    controls, centre, scale = controls.take(used), values[used].mean(), values[used].std()
    values, splines = (values[used, None] - centre) / scale, basis(controls)
    rows, variance = splines[controls.sexes, controls.steps], np.ones((2, STEPS))
    for _ in range(2):  # the second time, those ages count for more at which people differ less
        own = variance[controls.sexes, controls.steps]
        typical = np.mean(own)
        fit = smooth(rows, values, controls.weights * typical / own, controls.count)
        # A residual is too small by the share that its own person had in the fit.
        kept = np.maximum(1 - fit.leverage(rows) * typical / own, 0.1)
        squares = (values - rows @ fit.coefficients)[:, 0] ** 2 / kept + 1e-20
        variance, doubt = smooth_variance(splines, controls, squares)
    spread = np.sqrt((variance + typical * fit.leverage(splines)) * doubt)
    return np.where(covered, [centre + scale * splines @ fit.coefficients[:, 0], scale * spread], np.nan)
