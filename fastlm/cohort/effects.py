"""A linear model of shape: what each term explains, whether that is chance, and where on the face."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fastlm.cohort.aligning import align_results, wanted_ids
from fastlm.cohort.design import Design, Variable, make_design, variables_in
from fastlm.cohort.observed import Observed, realign
from fastlm.cohort.people import NO_COLUMN, alike_scans, number_people, person_column
from fastlm.cohort.permuting import POINTS_AT_ONCE, permutation_test
from fastlm.cohort.strata import Stratum, hypothesis_for, strata_of
from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.formats.files import PathLike
from fastlm.formats.subjects import Subjects, read_subjects, some_of
from fastlm.geometry.mesh import Mesh
from fastlm.measuring.inputs import as_results
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

PERMUTATIONS, MOST_PERMUTATIONS = 999, 1_000_000  # with the observed order, a thousand: p comes in steps of 0.001
SIZE = "centroid_size"  # a variable that needs no column
FEW_CODES = 8  # so few whole numbers may be the codes of a category


@dataclass(frozen=True, eq=False)
class Contrast:
    """One comparison, on the mean face. NaN where too few faces show a point."""

    label: str  #: such as "group: cleft minus control"
    ends: tuple[str, str]  #: such as ("control", "cleft")
    shift: Floats  #: (P, 3) mm
    outward: Floats  #: (P,): the part of it that is across the skin


@dataclass(frozen=True, eq=False)
class Effect:
    """One term, adjusted for those that do not contain it."""

    term: str
    df: int
    r2: float  #: its share of the variance of shape
    f: float
    p: float  #: for the whole shape
    p_local: float  #: the smallest of `p_map`
    ss: float  #: mm²: its sum of squares, over the points that were tested
    residual_df: int
    stratum: str  #: whether it compares "between" people, "within" them, or "both"
    p_map: Floats  #: (P,): across the skin at each dense point, corrected for their number. NaN where not tested.
    contrasts: tuple[Contrast, ...]


@dataclass(frozen=True, eq=False)
class Effects:
    """What `fit_effects` found. `effects["group"]` gives a term."""

    formula: str
    terms: tuple[Effect, ...]
    ids: tuple[str, ...]  #: the scans that the model used
    people: Ints  #: (n,): equal for the scans of one person
    variables: Mapping[str, Variable] = field(repr=False)
    mean_face: Scan  #: of those scans
    permutations: int
    seed: int
    notes: tuple[str, ...]  #: who was left out or taken for one person, and why

    def __getitem__(self, term: str) -> Effect:
        return {one.term: one for one in self.terms}[term]


def fit_effects(
    results: Mapping[str, Result],
    subjects: Subjects | PathLike,
    formula: str,
    ids: Iterable[str] | None = None,
    *,
    person: str | None = None,
    dense: bool = True,
    scaling: bool = True,
    units: str | float | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Effects:
    """Fit shape to a formula, such as "age + sex * group", of the columns of a subject sheet.

    `person` names the column that tells whose each scan is, or is "none". Unless `dense`, `r2`, `f` and `p` are those
    of the landmarks. The maps are always of the dense points.
    """
    for name, value, least, most in (("permutations", permutations, 1, MOST_PERMUTATIONS), ("seed", seed, 0, 2**63)):
        if not isinstance(value, int | np.integer) or not least <= value <= most:
            raise ArgumentError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    results = as_results(results)
    subjects = subjects if isinstance(subjects, Subjects) else read_subjects(subjects, results)
    column, names, wanted = person_column(subjects, person), variables_in(formula), wanted_ids(results, ids)
    if column is not None and column in map(subjects.find, names):
        raise ArgumentError(f"{column} tells who is who, which the model allows for; drop it, or add --person none")
    sized = SIZE in names and not subjects.find(SIZE)
    listed = [name for name in names if name != SIZE or not sized]
    complete = _complete(subjects, listed, wanted)
    aligned = align_results(results, complete, dense=True, scaling=scaling, units=units)
    if sized and np.isnan(aligned.sizes).any():
        raise ArgumentError(f"{SIZE} is unknown for scans whose scale is in doubt; state it with --units")
    used, seen = aligned.ids, np.array([results[one].observed for one in aligned.ids])
    variables = {name: subjects.values(name, used) if name in listed else aligned.sizes for name in names}
    design = make_design(formula, variables)
    observed = realign(aligned.points, seen, design.matrix, scaling)
    if sized:
        variables[SIZE] = aligned.sizes / observed.growth
        design = make_design(formula, variables)

    owners: list[str | None] = subjects.texts(column, used) if column else [None] * len(used)
    pairs = np.empty((0, 2), int) if (person or "").casefold() == NO_COLUMN else alike_scans(observed, owners)
    people = number_people(owners, pairs)
    notes = _notes(variables, formula, sorted({*wanted} - {*used}), used, column, owners, people)
    mean_face = Scan(observed.surface, results[used[0]].triangles, name="mean face")
    frames = skin_frames(mean_face)
    shape = _by_point(observed, seen, frames)
    del aligned, observed  # the largest array, of which `shape` is a copy
    marks = None if dense else _landmarks(results, used, design, scaling, units)
    terms = _test_terms(design, strata_of(people, design), shape, marks, frames, permutations, seed, progress)
    return Effects(formula, terms, used, people, variables, mean_face, permutations, seed, tuple(notes))


def _complete(subjects: Subjects, names: list[str], ids: list[str]) -> list[str]:
    """The scans that have every variable."""
    for name in names:
        cells = subjects.values(name, ids)
        ids = [one for one, cell in zip(ids, cells, strict=True) if cell is not None and cell == cell]
        if not ids:
            raise ArgumentError(f"{subjects.path}: no scan is left that has a value for {name}")
    return ids


def skin_frames(face: Scan) -> Floats:
    """(P, 3, 3): for each point, the outward normal and two directions along the skin, as rows."""
    mesh = Mesh.of(face.vertices, face.triangles)  # type: ignore[arg-type]
    normals = vertex_normals(mesh.vertices, mesh.triangles).astype(np.float64)
    normals *= -1 if normals[:, 2].sum() < 0 else 1
    frames = np.linalg.qr(normals[..., None], mode="complete")[0].swapaxes(1, 2)
    return frames * np.where(np.einsum("pa,pa->p", frames[:, 0], normals) < 0, -1, 1)[:, None, None]


def _by_point(observed: Observed, seen: Bools, frames: Floats) -> tuple[Floats, Bools]:
    """The deviations (P, 3, n) along each point's frame, and where they are seen (P, n)."""
    deviations = observed.deviations
    values = np.empty((*deviations.shape[1:], len(deviations)), deviations.dtype)
    for start in range(0, len(values), POINTS_AT_ONCE):
        block = slice(start, start + POINTS_AT_ONCE)
        own = np.ascontiguousarray(deviations[:, block].transpose(1, 2, 0))
        values[block] = frames[block].astype(values.dtype) @ own
    return values, np.ascontiguousarray(seen.T)


def _landmarks(
    results: Mapping[str, Result], ids: tuple[str, ...], design: Design, scaling: bool, units: str | float | None
) -> tuple[Floats, Bools]:
    aligned = align_results(results, ids, scaling=scaling, units=units)
    for scan_id, why in aligned.left_out.items():
        raise ArgumentError(f"{scan_id}: its landmarks cannot be aligned, because {why}")
    faces = map(results.__getitem__, ids)
    seen = np.array([[face.visibility[name] == "seen" for name in face.landmarks] for face in faces])
    observed = realign(aligned.points, seen, design.matrix, scaling)
    return _by_point(observed, seen, np.tile(np.eye(3), (seen.shape[1], 1, 1)))


def _test_terms(
    design: Design,
    strata: list[Stratum],
    shape: tuple[Floats, Bools],
    marks: tuple[Floats, Bools] | None,
    frames: Floats,
    count: int,
    seed: int,
    progress: Callable[[int, int], None] | None,
) -> tuple[Effect, ...]:
    hypotheses = [hypothesis_for(term, design, strata) for term in design.terms]
    totals, effects = _total_squares(*(marks or shape), strata[-1]), list[Effect]()

    def advance(share: float) -> None:
        if progress:
            progress(int((len(effects) + share) * count), len(hypotheses) * count)

    for term, hypothesis in zip(design.terms, hypotheses, strict=True):
        local = whole = permutation_test(*shape, hypothesis, count, seed, advance)
        if marks:
            whole = permutation_test(*marks, hypothesis, count, seed, lambda share: None)
        if not (local.tested.any() and whole.tested.any()):
            raise ArgumentError(f"the term {term.name} cannot be tested: no point is seen on enough of its faces")
        shifts = [(step, local.effect @ step.weights) for step in term.steps]
        effects.append(
            Effect(
                term=term.name,
                df=len(term.columns),
                r2=whole.squares / (float(totals[whole.tested].sum()) or 1.0),
                f=whole.f,
                p=whole.p,
                p_local=float(np.nanmin(local.local_p)),
                ss=whole.squares,
                residual_df=whole.residual_df,
                stratum=hypothesis.stratum.name,
                p_map=local.local_p,
                contrasts=tuple(
                    Contrast(step.label, step.ends, np.einsum("pc,pca->pa", shift, frames), shift[:, 0])
                    for step, shift in shifts
                ),
            )
        )
    return tuple(effects)


def _total_squares(values: Floats, seen: Bools, stratum: Stratum) -> Floats:
    """(P,): each point's sum of squares about its mean, between and within people."""
    totals = np.empty(len(values))
    for start in range(0, len(values), POINTS_AT_ONCE):
        block = slice(start, start + POINTS_AT_ONCE)
        rows, known = stratum.rows_of(values[block], seen[block])
        offsets = np.square(rows[..., : stratum.means].sum(axis=2)).sum(axis=1)
        totals[block] = np.einsum("pcr,pcr->p", rows, rows) - offsets / known[:, : stratum.means].sum(axis=1).clip(1)
    return totals


def _notes(
    variables: Mapping[str, Variable],
    formula: str,
    left_out: list[str],
    ids: tuple[str, ...],
    column: str | None,
    owners: list[str | None],
    people: Ints,
) -> list[str]:
    notes = [f"Not in the model, for lack of a row, a value or a scale: {some_of(left_out)}."] if left_out else []
    for name, cells in variables.items():
        coded = isinstance(cells, np.ndarray) and 2 < len(np.unique(cells)) <= FEW_CODES and not (cells % 1).any()
        if coded and f"C({name}" not in formula:
            notes.append(f"{name} is taken as a quantity; if its numbers stand for groups, write C({name}).")
        if not isinstance(cells, np.ndarray) and (lone := [str(k) for k, n in Counter(cells).items() if n == 1]):
            notes.append(f"Levels of {name} with a single scan, which may be slips: {some_of(lone)}.")
    by_name = number_people(owners, np.empty((0, 2), int))
    if by_name.max() + 1 < len(ids):
        notes.append(f"The column {column} tells who is who: {len(ids):,} scans of {by_name.max() + 1:,} people.")
    if by_name.max() > people.max():
        names = Counter(person for person, _ in {*zip(people, by_name, strict=True)})
        joined = [" = ".join(np.array(ids)[people == person][:3]) for person in sorted(names) if names[person] > 1]
        notes.append(f"Scans so alike that they count as one person: {some_of(joined)}; --person overrules this.")
    return notes
