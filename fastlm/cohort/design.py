"""From a formula and a subject sheet to the columns of a linear model."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from fastlm.core.errors import ArgumentError, FastlmError
from fastlm_kernels.arrays import Floats

Variable = Floats | Sequence[str | None]  # numbers, or the levels of a category

MOST_COLUMNS = 100  # far above a study's covariates. Time grows with the cube.
DEPENDENT = 1e-7  # of a column's spread: with less of its own, it is made of the others
SPAN = (10, 90)  # percentiles: a number's effect is shown between these
QUOTED = re.compile(r"`([^`]*)`")  # a title with spaces
REFERENCES = ("control", "controls", "ctrl", "healthy", "unaffected", "before", "pre", "baseline", "none")


@dataclass(frozen=True, eq=False)
class Step:
    """A comparison that shows what a term does."""

    label: str
    ends: tuple[str, str]
    weights: Floats  # on the term's columns


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    columns: list[int]
    adjusted_for: list[int]  # the columns of the intercept, and of each term that does not contain this one
    steps: tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Design:
    matrix: Floats  # (n, k): ones, then centred columns of unit spread
    terms: tuple[Term, ...]


@contextmanager
def _naming(formula: str) -> Iterator[None]:
    """A formula holds Python, so any exception may be the user's slip."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as the logarithm of 0, which is refused by name below
            yield
    except FastlmError:
        raise
    except Exception as error:
        raise ArgumentError(f"the formula {formula!r} cannot be used: {str(error).splitlines()[0]}") from None


def _parsed(formula: str) -> Any:
    from formulaic import Formula

    if "|" in formula:
        raise ArgumentError(f"the formula {formula!r} needs no random effect; name the column of people with --person")
    with _naming(formula):
        parsed: Any = Formula(formula.rpartition("~")[2])
    if not any(str(term) != "1" for term in parsed):
        raise ArgumentError(f"the formula {formula!r} has no term; try one such as 'age + sex + group'")
    if str(parsed[0]) != "1":
        raise ArgumentError(f"the formula {formula!r} drops the intercept, but the mean face is always fitted")
    return parsed


def variables_in(formula: str) -> list[str]:
    """The names of the columns that a formula reads. Formulaic's own list misses those inside `poly` and `C`."""
    names = []
    for factor in (factor for term in _parsed(formula) for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.append(factor.expr)
        elif factor.eval_method.value == "python":
            with _naming(formula):
                nodes = list(ast.walk(ast.parse(QUOTED.sub("0", factor.expr))))
            functions = {getattr(node, "func", None) for node in nodes}
            functions |= {node.value for node in nodes if isinstance(node, ast.Attribute)}
            names += [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]
            names += QUOTED.findall(factor.expr)
    return list(dict.fromkeys(names))


def levels_of(cells: Sequence[str | None]) -> list[str]:
    """In alphabetical order, but with controls first: the others are compared with the first."""
    levels = {cell for cell in cells if cell is not None}
    places = {word: place for place, word in enumerate(REFERENCES)}
    return sorted(levels, key=lambda level: (places.get(level.casefold(), len(places)), level.casefold()))


def make_design(formula: str, variables: Mapping[str, Variable]) -> Design:
    """For variables with no empty cell. ArgumentError names a term that is constant, collinear or one too many."""
    import pandas

    table = pandas.DataFrame(
        {
            name: cells if isinstance(cells, np.ndarray) else pandas.Categorical(cells, levels_of(cells))
            for name, cells in variables.items()
        }
    )
    for name in table:
        if (count := table[name].nunique()) == 1:
            raise ArgumentError(f"{name} is constant: it is {table[name][0]} for each of the {len(table):,} faces")
        if count > MOST_COLUMNS and not isinstance(variables[name], np.ndarray):
            raise ArgumentError(f"{name} has {count:,} levels, and the limit is {MOST_COLUMNS}; should it be numbers?")
    with _naming(formula):
        built = _parsed(formula).get_model_matrix(table, context={}, na_action="ignore")
        spec, matrix = built.model_spec, np.array(built, np.float64)
    places = {term: list(columns) for term, columns in spec.term_indices.items() if str(term) != "1"}
    _check_size(places, *matrix.shape)
    spreads = _standardise(matrix, places)
    _check_rank(matrix, places)
    terms = []
    for term, columns in places.items():
        others = [column for other, own in places.items() if not {*term.factors} <= {*other.factors} for column in own]
        with _naming(formula):
            steps = [Step(*words, row[columns] / spreads[columns]) for words, row in _contrasts(term, spec, table)]
        terms.append(Term(str(term), columns, [0, *others], tuple(steps)))
    return Design(matrix, tuple(terms))


def _check_size(places: dict[Any, list[int]], faces: int, width: int) -> None:
    widest = max(places, key=lambda term: len(places[term]))
    detail = f"{widest} takes {len(places[widest])}" if len(places[widest]) > 1 else ", ".join(map(str, places))
    if width >= faces:
        raise ArgumentError(f"too many terms: they and the mean need more than {width} faces, not {faces} ({detail})")
    if width > MOST_COLUMNS:
        raise ArgumentError(f"too many terms: they have {width} columns, and the limit is {MOST_COLUMNS} ({detail})")


def _standardise(matrix: Floats, places: dict[Any, list[int]]) -> Floats:
    """In place, so that no rank depends on a column's unit. Returns what each column was divided by."""
    for term, columns in places.items():
        if not np.isfinite(matrix[:, columns]).all():
            raise ArgumentError(f"the term {term} is not a finite number for every face")
        if len(columns) < 2 and not np.ptp(matrix[:, columns], axis=0).any() and len(term.factors) == 1:
            raise ArgumentError(f"the term {term} is constant")
    matrix[:, 1:] -= matrix[:, 1:].mean(axis=0)
    spreads = np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), 1)
    matrix /= spreads
    return spreads


def _check_rank(matrix: Floats, places: dict[Any, list[int]]) -> None:
    own = np.abs(np.diag(np.linalg.qr(matrix, mode="r"))) / np.sqrt(len(matrix))
    for column in np.flatnonzero(own < DEPENDENT)[:1]:
        term = next(term for term, columns in places.items() if column in columns)
        shares = np.abs(np.linalg.lstsq(matrix[:, :column], matrix[:, column], rcond=None)[0])
        sources = {*np.flatnonzero(shares > np.sqrt(DEPENDENT))}
        named = " and ".join(str(other) for other in places if other != term and sources & {*places[other]})
        cause = "; some combination of its levels may have no face" if len(term.factors) > 1 else "; drop one of them"
        raise ArgumentError(f"the term {term} is collinear with {named or 'the mean'}{cause}")


def _contrasts(term: Any, spec: Any, table: Any) -> Iterator[tuple[tuple[str, tuple[str, str]], Floats]]:
    """Each level against the first, a high value against a low one, and for an interaction their products."""
    steps: dict[str, list[tuple[str, object, object]]] = {}
    for factor in term.factors:
        for name in sorted({*map(str, spec.factor_variables[factor])} & {*table}):
            if table[name].dtype == float and not factor.expr.startswith("C("):
                low, high = np.percentile(table[name], SPAN, method="nearest")
                first, *rest = (low, high) if low < high else (table[name].min(), table[name].max())
            else:
                first, *rest = table[name].drop_duplicates().sort_values()
            steps[name] = [(f"{name}: {_shown(one)} minus {_shown(first)}", first, one) for one in rest]
    corners = list(product((0, 1), repeat=len(steps)))
    signs = np.array([(-1) ** corner.count(0) for corner in corners])
    for chosen in list(product(*steps.values()))[:MOST_COLUMNS]:
        rows = table.iloc[[0] * len(corners)].reset_index(drop=True)
        for axis, (name, (_, *ends)) in enumerate(zip(steps, chosen, strict=True)):
            rows.loc[:, name] = [ends[corner[axis]] for corner in corners]
        named = (_shown(chosen[0][1]), _shown(chosen[0][2])) if len(chosen) == 1 else ("minus", "plus")
        yield (
            (", by ".join(words for words, _, _ in chosen), named),
            signs @ np.array(spec.get_model_matrix(rows), np.float64),
        )


def _shown(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)
