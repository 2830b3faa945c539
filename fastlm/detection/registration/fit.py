"""A model's template on one face, by any method."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fastlm.detection.basis import Basis, basis_of, constraint_basis
from fastlm.detection.constraints import Constraints
from fastlm.detection.pose.face import Face
from fastlm.detection.registration.constrained import bend, fit_constrained, no_skin
from fastlm.detection.registration.dense import fit_dense
from fastlm.detection.registration.gilani import fit_gilani
from fastlm.detection.registration.occlusion import occlusion_of
from fastlm.detection.registration.projection import LIKELY_COVERED, project
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.model import Model
from fastlm_kernels.arrays import Bools, Floats, Ints

MIDDLE = 65.0  # mm from the nose tip: the eyes, nose and mouth


@dataclass(frozen=True, eq=False)
class Fit:
    """In the working frame of `face`."""

    face: Face
    constraints: Constraints | None  # what the method measured
    modelled: Floats  # (P, 3): the shape model's fit
    points: Floats  # (P, 3): the dense points
    seen: Bools  # (P,): where the scan shows skin
    observed: Bools  # (P,): the same, less the points that would fold if they lay on it, as between shut lids
    covered: Bools  # (P,): inferred, because something lies over them
    spacing: float = 0.0  # mm between the scan's vertices, in the middle of the face
    method: str = ""  # as the caller named it


@dataclass(frozen=True, eq=False)
class UnpinnedFit:
    """As far as a fit gets before a person's pins matter."""

    face: Face
    method: str
    index: SurfaceIndex  # of its mesh
    constraints: Constraints | None
    modelled: Floats
    points: Floats  # (P, 3): near the scan, but not yet on it
    covered: Floats  # (P,): the probability that something lies over each
    invented: Floats  # (P,): and that the surface there was made up


def fit_template(face: Face, model: Model, constraints: Constraints | None, method: str) -> UnpinnedFit:
    """Fit the template to the constraints, or else to the surface alone."""
    basis, index = basis_of(model), SurfaceIndex(face.mesh)
    if constraints:
        regressor = model.regressor if model.regressor and constraints.barycentric is model.regressor.targets else None
        modelled, points = fit_constrained(index, basis, constraints, regressor)
        return UnpinnedFit(face, method, index, constraints, modelled, points, *no_skin(basis, constraints))
    fitted = fit_gilani(face.mesh, model) if method == "gilani" else fit_dense(index, model)
    points = fitted.astype(np.float32)
    covered = occlusion_of(face.mesh, basis, points)
    return UnpinnedFit(face, method, index, None, points, points, covered, np.zeros(len(points), np.float32))


def finish_fit(fit: UnpinnedFit, model: Model, pins: Constraints | None) -> Fit:
    """Bend the fit through the pins, which are in the scan's frame, and lay it on the scan."""
    basis, points = basis_of(model), fit.points
    if pins:
        points = bend(points, constraint_basis(basis, pins.barycentric), pins.moved(fit.face.pose))
    points, seen, observed, under = project(fit.index, basis, points, np.maximum(fit.covered, fit.invented))
    covered = ~seen & (fit.covered > np.maximum(fit.invented, LIKELY_COVERED))
    return Fit(
        fit.face,
        fit.constraints,
        fit.modelled,
        points,
        seen,
        observed,
        covered,
        _spacing(fit.face.mesh, under[_middle(basis)]),
        fit.method,
    )


def _spacing(mesh: Mesh, found: Ints) -> float:
    """The side of the square that a vertex has to itself, as the median over the triangles that were found."""
    a, b, c = mesh.vertices.take(mesh.triangles[found[found >= 0]].T, axis=0).astype(np.float64)
    bb, bc, cc = (np.einsum("ij,ij->i", *edges) for edges in ((b - a, b - a), (b - a, c - a), (c - a, c - a)))
    return float(abs(np.sort(bb * cc - bc * bc)[len(a) // 2]) ** 0.25) if len(a) else 0.0


@lru_cache(maxsize=4)
def _middle(basis: Basis) -> Ints:
    return basis.rows[::4][np.linalg.norm(basis.mean[basis.rows[::4]], axis=1) < MIDDLE]
