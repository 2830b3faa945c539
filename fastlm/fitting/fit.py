"""A model's template on one face, by any method."""

from dataclasses import dataclass

import numpy as np

from fastlm.finding import Face
from fastlm.fitting.basis import basis_of, guide_basis
from fastlm.fitting.guided import bend, fit_guided
from fastlm.fitting.occlusion import occlusion_of
from fastlm.fitting.settling import settle
from fastlm.guides import Guides
from fastlm.locating import locate
from fastlm.model import Model
from fastlm.scan import Scan
from fastlm.sfam import sfam_guides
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
    observed: Bools  # (P,): where the point lies on it
    covered: Bools  # (P,): inferred, because something lies over them


def fit_face(
    face: Face, model: Model, method: str = "auto", pins: Guides | None = None, scan: Scan | None = None
) -> Fit:
    """`pins` are in the scan's frame, and the fit passes through them. The SFAM takes colours from `scan`."""
    basis, guides = basis_of(model), None
    if method == "auto" and model.locator:
        face, guides = locate(face, basis, model.locator)
    elif method != "dense" and model.sfam:
        guides = sfam_guides(face, model, scan)
    index = SurfaceIndex(face.mesh)
    if guides:
        guided = fit_guided(index, basis, guides)
        modelled, points, covered = guided.modelled, guided.points, guided.covered
    else:
        from fastlm.dense import fit_dense

        modelled = points = fit_dense(index, model).astype(np.float32)
        covered = occlusion_of(face.mesh, basis, points)
    if pins:
        pins = pins.moved(face.pose)
        points = bend(points, guide_basis(basis, pins.anchors), pins)
    settled = settle(index, basis, points, covered)
    return Fit(face, guides, modelled, settled.points, settled.seen, settled.observed, settled.covered)
