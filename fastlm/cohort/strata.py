"""The rows on which a term is tested: people's means, or the changes within them, as in a split-plot analysis."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import helmert, null_space

from fastlm.cohort.design import DEPENDENT, Design, Term
from fastlm.core.errors import ArgumentError
from fastlm_kernels.arrays import Bools, Floats, Ints

# People differ some three times as much as one person's scans do. This only chooses the stratum, and enters no test.
VARIANCE_RATIO = 10.0
FEWEST_CHANGING = 6  # people. Reversing the changes of fewer gives no p below 0.05.


@dataclass(frozen=True, eq=False)
class Stratum:
    """Rows that are made of scans: first the means, then the changes. Each person weighs the same."""

    mixing: sparse.csr_array  # (rows, scans)
    people: Ints  # (rows,): whose each row is
    means: int  # how many rows are means
    steady: Bools  # (rows,): a mean of scans with one row of the design, so that any of them can stand for it

    @property
    def name(self) -> str:
        return "between" if self.means == len(self.people) else "both" if self.means else "within"

    def rows_of(self, values: Floats, seen: Bools) -> tuple[Floats, Bools]:
        """From values (P, c, scans), which are 0 where not seen (P, scans), to the same for the rows."""
        if self.means == len(self.people) == seen.shape[1]:
            return values, seen
        mixing = self.mixing.astype(values.dtype)
        rows = (values.reshape(-1, seen.shape[1]) @ mixing.T).reshape(*values.shape[:2], -1)
        lost, parts = ~seen @ (mixing != 0).astype(values.dtype).T, np.diff(mixing.indptr)
        known = np.where(self.steady, lost < parts, lost == 0)
        return rows * (known * parts / np.maximum(parts - lost, 1)).astype(values.dtype)[:, None], known

    def shuffles(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """(order, signs), each (count, rows): whole people swap places, and a person's changes reverse together."""
        order = np.tile(np.arange(len(self.people), dtype=np.int32), (count, 1))
        signs = np.ones(order.shape, np.int8)
        for number in range(count):  # one at a time, so that how many are drawn at once changes nothing
            rng.shuffle(order[number, : self.means])
            if self.name != "between":
                signs[number, self.means :] -= 2 * (rng.random(self.people.max() + 1) < 0.5)[self.people[self.means :]]
        return order, signs


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A term in its stratum."""

    stratum: Stratum
    nuisance: Floats  # (rows, k - df): orthonormal, with the intercept first if there are means
    tested: Floats  # (rows, df): orthonormal, and at right angles to the nuisance
    coefficients: Floats  # (df, df): from an effect along `tested` to the term's own columns


def strata_of(people: Ints, design: Design) -> list[Stratum]:
    """Between people and, if anyone has several scans, within them and both together. `people` count from 0."""
    scans = np.split(np.argsort(people, kind="stable"), np.cumsum(np.bincount(people))[:-1])
    count, places = len(scans), np.argsort(np.concatenate(scans))
    means = sparse.csr_array((1 / np.bincount(people)[people], (people, np.arange(len(people)))))
    steady = np.array([np.ptp(design.matrix[own], axis=0).max() < DEPENDENT for own in scans])
    between = Stratum(means, np.arange(count), count, steady)
    if count == len(people):
        return [between]
    blocks = [sparse.csr_array(helmert(len(own)) / np.sqrt(len(own))) for own in scans]
    changes = sparse.csr_array(sparse.block_diag(blocks, "csr")[:, places])
    owners = np.repeat(np.arange(count), [len(own) - 1 for own in scans])
    within = Stratum(changes, owners, 0, np.zeros(len(owners), bool))
    mixing = sparse.csr_array(sparse.vstack([means, changes]))
    return [between, within, Stratum(mixing, np.r_[between.people, owners], count, np.r_[steady, within.steady])]


def hypothesis_for(term: Term, design: Design, strata: list[Stratum]) -> Hypothesis:
    """The term in the stratum that tells most about it, or in both if neither holds all of it."""
    found = [_hypothesis(term, design, stratum) for stratum in strata]
    if any(found[:2]):
        return max(filter(None, found[:2]), key=_information)
    # A term that no one's scans differ in gains nothing from their changes.
    if found[-1] and np.abs(strata[1].mixing @ design.matrix[:, term.columns]).max() > DEPENDENT:
        return found[-1]
    raise ArgumentError(
        f"too many terms: {term.name} cannot be tested beside the others on {strata[0].means:,} people"
        f" ({len(design.matrix):,} scans); if each scan is another person, add --person none"
    )


def _information(hypothesis: Hypothesis) -> float:
    """The precision of the term's coefficients, as far as the design alone tells."""
    precision, stratum = 1 / np.sum(hypothesis.coefficients**2), hypothesis.stratum
    if stratum.means:
        return float(precision)
    changing = np.unique(stratum.people[np.abs(hypothesis.tested).max(axis=1) > np.sqrt(DEPENDENT)])
    return float(precision * VARIANCE_RATIO * (len(changing) >= FEWEST_CHANGING))


def _hypothesis(term: Term, design: Design, stratum: Stratum) -> Hypothesis | None:
    """Type II: the term after those that do not contain it. What these others add is nuisance too."""
    matrix = stratum.mixing @ design.matrix
    lower, whole = _basis(matrix[:, term.adjusted_for]), _basis(matrix)
    own = matrix[:, term.columns] - lower @ (lower.T @ matrix[:, term.columns])
    tested = _basis(own)
    if tested.shape[1] < len(term.columns) or whole.shape[1] >= len(matrix):
        return None
    intercept = _basis(matrix[:, :1])
    rest = whole @ null_space(np.hstack([intercept, tested]).T @ whole)
    return Hypothesis(stratum, np.hstack([intercept, rest]), tested, np.linalg.inv(tested.T @ own))


def _basis(columns: Floats) -> Floats:
    axes, spreads, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, spreads > DEPENDENT]
