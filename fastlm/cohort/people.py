"""Which scans are of one person."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import chdtri

from fastlm.cohort.components import principal_components
from fastlm.cohort.observed import Observed
from fastlm.formats.sheets import PERSON_TITLES
from fastlm.formats.subjects import Subjects
from fastlm_kernels.arrays import Floats, Ints

NO_COLUMN = "none"  # as `person`: every scan is another person
COMPARED_POINTS, COMPARED_COMPONENTS = 500, 20
FALSE_MATCH = 0.01  # the chance that any two strangers in a study are as alike as a match, if scores are normal
ALIKE = 0.4  # of the usual distance between two faces: a match is also nearer than this, in mm
IDENTICAL = 0.02  # mm, root mean square: one scan, saved twice


def person_column(subjects: Subjects, person: str | None) -> str | None:
    """The title of the column that was named, or else of the first usual one."""
    if person is not None:
        return None if person.casefold() == NO_COLUMN else subjects.title(person)
    titles = filter(None, map(subjects.find, (*PERSON_TITLES, "iid", "id")))
    # With two values, "patient" says who is one.
    return next((one for one in titles if len({*subjects.texts(one, subjects.lines)} - {None}) > 2), None)


def alike_scans(observed: Observed, names: Sequence[str | None]) -> Ints:
    """(m, 2): the pairs of faces that are identical or, unless both have a name, far too alike to be strangers."""
    rows = np.flatnonzero(observed.common)
    faces = observed.deviations[:, rows[:: len(rows) // COMPARED_POINTS + 1]]
    count = len(faces)
    found = principal_components(faces, int(np.clip(count // 4, 1, COMPARED_COMPONENTS)))
    if not len(found.variances):
        return np.empty((0, 2), int)
    # In standard scores, half the squared distance of two strangers is chi-squared.
    reach = np.sqrt(2 * chdtri(len(found.variances), 1 - FALSE_MATCH / (count * (count - 1) / 2)))
    tree = KDTree(found.scores / np.sqrt(found.variances))
    gaps, near = tree.query(tree.data, min(count, 6), distance_upper_bound=max(reach, 0.01))
    pairs = np.column_stack([np.nonzero(np.isfinite(gaps))[0], near[np.isfinite(gaps)]])
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    apart = np.array([_size(faces[one] - faces[other]) for one, other in pairs])
    unnamed = np.array([name is None for name in names])[pairs].any(axis=1)
    return pairs[apart < np.where(unnamed, max(ALIKE * np.sqrt(2) * _size(faces), IDENTICAL), IDENTICAL)]


def number_people(names: Sequence[str | None], pairs: Ints) -> Ints:
    """A number for each scan, from 0 in the order of first appearance. A name or a pair makes two scans share one."""
    first: dict[str, int] = {}
    named = [(row, row if name is None else first.setdefault(name, row)) for row, name in enumerate(names)]
    links = np.vstack([named, pairs])
    graph = sparse.csr_matrix((np.ones(len(links)), tuple(links.T)), (len(names), len(names)))
    return connected_components(graph, directed=False)[1]


def _size(offsets: Floats) -> float:
    return float(np.sqrt(3 * np.mean(np.square(offsets))))
