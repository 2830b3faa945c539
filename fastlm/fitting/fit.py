"""A model's template on one face, by any method."""

from dataclasses import dataclass

import numpy as np

from fastlm.dense import fit_dense
from fastlm.finding import Face
from fastlm.fitting.basis import basis_of, guide_basis
from fastlm.fitting.gilani import fit_gilani
from fastlm.fitting.guided import bend, fit_guided
from fastlm.fitting.occlusion import occlusion_of
from fastlm.fitting.settling import settle
from fastlm.guides import Guides
from fastlm.model import Model
from fastlm.surface.closest import SurfaceIndex
from fastlm_kernels.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """In the working frame of `face`."""

    face: Face
    guides: Guides | None  # what the method measured
    modelled: Floats  # (P, 3): the shape model's fit
    points: Floats  # (P, 3): the dense points
    seen: Bools  # (P,): where the scan shows skin
    observed: Bools  # (P,): the same, less the points that would fold if they lay on it, as between shut lids
    covered: Bools  # (P,): inferred, because something lies over them


def register(face: Face, model: Model, guides: Guides | None, pins: Guides | None, method: str) -> Fit:
    """Fit the template to the guides, or else by the surface alone, then through the pins, and lay it on the scan."""
    basis, index = basis_of(model), SurfaceIndex(face.mesh)
    if guides:
        modelled, points, covered = fit_guided(index, basis, guides)
    else:
        fitted = fit_gilani(face.mesh, model) if method == "gilani" else fit_dense(index, model)
        modelled = points = fitted.astype(np.float32)
        covered = occlusion_of(face.mesh, basis, points)
    if pins:
        points = bend(points, guide_basis(basis, pins.anchors), pins.moved(face.pose))
    return Fit(face, guides, modelled, *settle(index, basis, points, covered))
