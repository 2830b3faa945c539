"""Two scans of one face, from files to what changed."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm.batch.store import StoredTemplate
from fastlm.change.deformation import deform, finished
from fastlm.change.difference import Change, Workings
from fastlm.change.doubts import check_scale, pair_reasons, plain_growth, size_reasons
from fastlm.change.pair import Pair
from fastlm.change.sites import sites_of
from fastlm.change.superimposition import AGREEMENT, REACH, Superimposition, superimpose
from fastlm.change.surface import surface_near
from fastlm.core.errors import ArgumentError, ComparisonError
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.detection.pipeline import detect
from fastlm.detection.registration.correspondences import correspondences, robust_weights
from fastlm.formats import as_scan
from fastlm.geometry.transforms import move
from fastlm.measuring.regions import region_mask
from fastlm.model import Model, Template, load_model
from fastlm.parallel.threads import single_threaded
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

MARGIN = 6.0  # mm round the later face's dense points
SPACING = 1.2  # mm between the points of a cloud that are meshed
Stable = str | Iterable[str] | Bools | None
Units = str | float | None


def compare(
    before: Any,
    after: Any,
    *,
    units: Units | tuple[Units, Units] = None,
    stable: Stable = None,
    model: Model | str | os.PathLike[str] | None = None,
    landmark_set: str | None = None,
) -> Change:
    """How a face changed between two scans, each a path, a Scan, or a trimesh, PyVista or Open3D object.

    `units` is as for `detect`, or a pair if the scans differ in it. `stable` is the region that did not move: a name,
    several, or a mask over the dense points. By default it is found.
    """
    model = model if isinstance(model, Model) else load_model(model)
    named = stable_mask(stable, model.output_template)
    each = units if isinstance(units, tuple | list) else (units, units)
    if len(each) != 2:
        raise ArgumentError(f"units must be one unit, or one for each of the two scans, not {len(each)}")
    scans = as_scan(before), as_scan(after)
    first, second = (
        detect(scan, model=model, units=unit, landmark_set=landmark_set) for scan, unit in zip(scans, each, strict=True)
    )
    return compare_results(first, second, scans[1], model.output_template, named, (scans[0].name, scans[1].name))


def stable_mask(stable: Stable, template: Template | StoredTemplate) -> Bools | None:
    if stable is None:
        return None
    given = np.array([name.strip() for name in stable.split(",")] if isinstance(stable, str) else list(stable))
    if given.dtype.kind == "U" and given.ndim == 1:
        return region_mask(template, *given.tolist())
    if given.dtype != bool or given.shape != (len(template.vertices),):
        raise ArgumentError(f"stable must be names of regions, or {len(template.vertices)} booleans")
    return given


def compare_results(
    before: Result,
    after: Result,
    scan: Scan,
    template: Template | StoredTemplate,
    stable: Bools | None,
    names: tuple[str, str],
) -> Change:
    """`scan` is the later one. The earlier is not needed, since its dense points lie on it."""
    for result, name in zip((before, after), names, strict=True):
        check_scale(result, name)
    with single_threaded():
        surface = surface_near(scan, after.pose, move(after.pose, after.dense[::8]), MARGIN, SPACING)
        if len(surface.triangles) == 0:
            raise ComparisonError(f"{names[1]}: it has no surface where its result lies")
        pair = Pair.of(before, after, surface, sites_of(template), " and ".join(names))
        resized = size_reasons(pair, plain_growth(pair), before, after)
        rigid = superimpose(pair, stable)
        resized = resized or size_reasons(pair, rigid.growth * rigid.resized, before, after)
        deformation = deform(pair, rigid)
        normals, gaps, distance = _against_scan(pair, rigid, deformation.movement)
        displacement = finished(pair, rigid, deformation, normals, gaps)
        to_after = np.linalg.inv(after.pose) @ rigid.pose
        movement, nearest = _at_landmarks(pair, displacement, before, after, to_after)
        points = move(to_after, move(before.pose, before.landmarks.points) + movement)
        joint = replace(
            after,
            landmarks=Landmarks(after.landmarks.names, points),
            dense=move(to_after, pair.points + displacement),
            observed=pair.shared,
        )
        volumes = _volumes(pair, rigid, deformation.movement, normals, gaps)
        return Change(
            before,
            joint,
            np.linalg.inv(to_after @ before.pose),
            Landmarks(before.landmarks.names, movement),
            displacement,
            distance,
            (rigid.stable & ~pair.hairline)[pair.sites.owner] & pair.shared,
            rigid.changed[pair.sites.owner],
            (*resized, *pair_reasons(pair, rigid, before, after)),
            _workings=Workings(template, pair, rigid, deformation, nearest, volumes),
        )


def _against_scan(pair: Pair, rigid: Superimposition, movement: Floats) -> tuple[Floats, Floats, Floats]:
    """(the moved face's normals, the gaps that it leaves to the later scan, the unmoved face's distances to that)."""
    pose, lengths = rigid.pose.astype(np.float32), np.linalg.norm(movement, axis=1)
    normals = vertex_normals(pair.points + movement, pair.sites.triangles)
    gaps, distance = rigid.distances.copy(), rigid.distances.astype(np.float64)
    rows = np.flatnonzero(pair.shared & (lengths > 0))
    if len(rows):
        points, turned = move(pose, pair.points[rows]), normals[rows] @ pose[:3, :3].T
        moved = points + movement[rows] @ pose[:3, :3].T
        gaps[rows] = correspondences(pair.index, moved, turned, REACH, AGREEMENT)[1]
        # Only those that the first search did not reach, and that have found their skin since.
        far = np.isnan(distance[rows]) & np.isfinite(gaps[rows])
        offsets = pair.index.closest(points[far], lengths.max() + REACH).points - points[far]
        outward = np.einsum("ij,ij->i", offsets, turned[far] + pair.normals[rows[far]] @ pose[:3, :3].T)
        distance[rows[far]] = np.copysign(np.linalg.norm(offsets, axis=1), outward)
    return normals, gaps, np.where(pair.shared & (rigid.changed | ~pair.hairline)[pair.sites.owner], distance, np.nan)


def _at_landmarks(
    pair: Pair, displacement: Floats, before: Result, after: Result, to_after: Floats
) -> tuple[Floats, Ints]:
    """(each landmark's movement, its nearest dense point). One that a person placed on the later scan ends there."""
    points = move(before.pose, before.landmarks.points)
    distances, nearest = KDTree(pair.points).query(np.nan_to_num(points).astype(np.float32), k=3)
    weights = 1 / (np.square(distances) + 0.1)
    movement = np.einsum("lk,lkd->ld", weights / weights.sum(axis=1, keepdims=True), displacement[nearest])
    placed = np.isin(after.landmarks.names, after.manual)
    ends = np.where(placed[:, None], move(np.linalg.inv(to_after), after.landmarks.points), points + movement)
    return ends - points, nearest[:, 0].astype(int)


def _volumes(pair: Pair, rigid: Superimposition, movement: Floats, normals: Floats, gaps: Floats) -> Floats:
    """(P,): the ml that each point's skin sweeps on its way to the later scan, within the changed area."""
    sites, volumes = pair.sites, np.zeros(len(movement))
    counted = sites.grown(rigid.changed)[sites.owner] & (pair.usable > 0)
    triangles = sites.triangles[counted[sites.triangles].any(axis=1)]
    # What is left on brows and eyes is their own noise, and a gap of some mm is a spike.
    left = np.nan_to_num(gaps) * robust_weights(gaps, REACH) * (rigid.changed & ~pair.doubtful)[sites.owner]
    whole = movement + normals * left[:, None]
    (a, b, c), (u, v, w) = pair.points[triangles.T], whole[triangles.T]
    # A triangle's area vector is quadratic along the way, and this is twice its mean.
    areas = np.cross(b - a + (v - u) / 2, c - a + (w - u) / 2) + np.cross(v - u, w - u) / 12
    for corners, step in zip(triangles.T, (u, v, w), strict=True):
        volumes += np.bincount(corners, np.einsum("ij,ij->i", areas, step), len(volumes))
    return volumes * counted / 6000
