"""What the base model makes of one training scan. This runs in the workers."""

from dataclasses import dataclass

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm.core.errors import FastlmError, NoFaceError
from fastlm.core.landmarks import Landmarks
from fastlm.core.units import settle_scale
from fastlm.detection.pipeline import fit_face
from fastlm.detection.pose.hints import hinted_face
from fastlm.detection.quality.occlusion import occlusion_features
from fastlm.detection.quality.uncertainty import fit_radii, weigh_features
from fastlm.detection.sfam.maps import Maps, front_maps
from fastlm.detection.sfam.similarity import pooling_of
from fastlm.evaluation.frames import far_off, misplacement
from fastlm.formats import as_scan
from fastlm.geometry.transforms import fit_pose, move, scale_of
from fastlm.model import BarycentricPoints, Model
from fastlm.model.layouts import SfamLayout
from fastlm.training.gathering import Case
from fastlm_kernels.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Observation:
    """Points are aligned with the template, in position, rotation and size."""

    case: Case
    dense: Floats  # (P, 3)
    labels: Floats  # (L, 3): NaN where missing
    nearest: Ints  # (L,): the dense point nearest each label
    covered: Bools  # (L,)
    pose: Floats  # from the scan's frame
    size: float  # real mm per aligned mm
    maps: Maps | None
    to_maps: Floats
    occlusion: tuple[Floats, Floats] | None  # the classifier's features, and how much of each region is covered
    far_off: tuple[str, ...]  # the labels that lay far off the scan, and now count as missing
    radii: Floats  # (L,): the base's own, at the nearest dense points; 0 if it has none


def observe(shared: tuple[Model, tuple[str, ...], float | None], item: tuple[Case, bool]) -> Observation | str:
    """The observation, with maps if the item asks for them, or the reason why the scan cannot be used."""
    (base, names, units), (case, mapped) = shared, item
    try:
        scan = as_scan(case.scan)
        try:
            face = hinted_face(scan, base, base.landmark_set(), None, None)[0]
        except NoFaceError as error:
            try:
                face = hinted_face(scan, base, base.landmark_set(), Landmarks(names, case.points), None)[0]
            except FastlmError:
                raise error from None
    except FastlmError as error:
        return str(error) if str(case.scan) in str(error) else f"{case.id}: {error}"
    fit = fit_face(face, base, scan=scan)
    step = fit_pose(fit.points, base.template.vertices)
    pose, dense = step @ fit.face.pose, move(step, fit.points).astype(np.float32)
    mm_per_unit = settle_scale(scale_of(pose), units)[0]
    if fault := misplacement(case.points, scan.vertices, mm_per_unit):
        return f"{case.source}: not used: {fault}"
    far = far_off(case.points, [move(np.linalg.inv(pose), dense), scan.vertices], mm_per_unit)
    strays, points = tuple(np.array(names)[far].tolist()), np.where(far[:, None], np.nan, case.points)
    labels, occlusion = move(pose, points), None
    # The tree answers with an index past the end where a distance overflows.
    nearest = np.minimum(KDTree(dense).query(np.nan_to_num(labels).astype(np.float32))[1], len(dense) - 1).astype(int)
    if case.occlusion and base.classifier:
        rows, pooling = pooling_of(base.classifier.regions, base.template)
        features = occlusion_features(fit, base, base.classifier.regions)
        occlusion = features, fit.covered[rows] @ pooling
    maps, size = front_maps(face, SfamLayout.view, scan) if mapped else None, mm_per_unit / scale_of(pose)
    at_nearest = BarycentricPoints(names, nearest[:, None], np.ones((len(names), 1), np.float32))
    # The caller has the scan, and need not be sent it again.
    case = Case(case.id, None, case.source, points, case.occlusion)
    return Observation(
        case,
        dense,
        labels,
        nearest,
        fit.covered[nearest],
        pose,
        size,
        maps,
        face.pose @ np.linalg.inv(pose),
        occlusion,
        strays,
        np.nan_to_num(fit_radii(fit, weigh_features(fit, base), base, at_nearest)),
    )
