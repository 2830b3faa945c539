"""A model's template on one face, by any method."""

from dataclasses import dataclass

import numpy as np

from fastlm.detection.basis import basis_of, constraint_basis
from fastlm.detection.constraints import Constraints
from fastlm.detection.pose.face import Face
from fastlm.detection.registration.constrained import bend, fit_constrained
from fastlm.detection.registration.dense import fit_dense
from fastlm.detection.registration.gilani import fit_gilani
from fastlm.detection.registration.occlusion import occlusion_of
from fastlm.detection.registration.projection import project
from fastlm.geometry.closest import SurfaceIndex
from fastlm.model import Model
from fastlm_kernels.arrays import Bools, Floats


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


@dataclass(frozen=True, eq=False)
class UnpinnedFit:
    """As far as a fit gets before a person's pins matter."""

    face: Face
    index: SurfaceIndex  # of its mesh
    constraints: Constraints | None
    modelled: Floats
    points: Floats  # (P, 3): near the scan, but not yet on it
    covered: Floats  # (P,): the probability that something lies over each


def fit_template(face: Face, model: Model, constraints: Constraints | None, method: str) -> UnpinnedFit:
    """Fit the template to the constraints, or else to the surface alone."""
    basis, index = basis_of(model), SurfaceIndex(face.mesh)
    if constraints:
        return UnpinnedFit(face, index, constraints, *fit_constrained(index, basis, constraints))
    fitted = fit_gilani(face.mesh, model) if method == "gilani" else fit_dense(index, model)
    points = fitted.astype(np.float32)
    return UnpinnedFit(face, index, None, points, points, occlusion_of(face.mesh, basis, points))


def finish_fit(fit: UnpinnedFit, model: Model, pins: Constraints | None) -> Fit:
    """Bend the fit through the pins, which are in the scan's frame, and lay it on the scan."""
    basis, points = basis_of(model), fit.points
    if pins:
        points = bend(points, constraint_basis(basis, pins.barycentric), pins.moved(fit.face.pose))
    return Fit(fit.face, fit.constraints, fit.modelled, *project(fit.index, basis, points, fit.covered))
