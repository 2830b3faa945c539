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


def register(face: Face, model: Model, constraints: Constraints | None, pins: Constraints | None, method: str) -> Fit:
    """Fit the template to the constraints, or else to the surface alone, then to the pins, and lay it on the scan."""
    basis, index = basis_of(model), SurfaceIndex(face.mesh)
    if constraints:
        modelled, points, covered = fit_constrained(index, basis, constraints)
    else:
        fitted = fit_gilani(face.mesh, model) if method == "gilani" else fit_dense(index, model)
        modelled = points = fitted.astype(np.float32)
        covered = occlusion_of(face.mesh, basis, points)
    if pins:
        points = bend(points, constraint_basis(basis, pins.barycentric), pins.moved(face.pose))
    return Fit(face, constraints, modelled, *project(index, basis, points, covered))
