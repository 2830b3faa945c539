"""Two scans of one face, from files to what changed."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.change.deformation import deform, finished
from fastlm.change.difference import Change, Workings
from fastlm.change.doubts import check_scale, pair_reasons, plain_growth, size_reasons
from fastlm.change.pair import Pair
from fastlm.change.poses import along, lengths
from fastlm.change.sites import sites_of
from fastlm.change.superimposition import AGREEMENT, REACH, Superimposition, check_area, superimpose
from fastlm.change.surface import Surface, SurfaceDetector
from fastlm.change.uncovering import uncovered
from fastlm.change.volumes import volume_reasons, volumes_of
from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import Result
from fastlm.core.units import parse_units
from fastlm.detection.pipeline import detect
from fastlm.formats import as_scan
from fastlm.geometry.transforms import move
from fastlm.measuring.regions import region_mask
from fastlm.model import Model, Template, load_model
from fastlm.parallel.threads import single_threaded
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.move_points import move_points
from fastlm_kernels.nearest_three import nearest_three
from fastlm_kernels.normals import vertex_normals

UNMOVED = 0.01  # mm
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
    stated, scans = [parse_units(unit) for unit in each], (as_scan(before), as_scan(after))
    first = detect(scans[0], model=model, units=stated[0], landmark_set=landmark_set)
    second, later = SurfaceDetector(scans[1], model, "auto", landmark_set).with_surface(stated[1])
    names = scans[0].name, scans[1].name
    earlier = partial(Surface.of, scans[0], first, names[0])
    return compare_results(first, second, earlier, later, model.output_template, named, names)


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
    earlier: Callable[[], Surface],
    later: Surface,
    template: Template | StoredTemplate,
    stable: Bools | None,
    names: tuple[str, str],
) -> Change:
    """The earlier scan is seldom needed, since its dense points lie on it."""
    for result, name in zip((before, after), names, strict=True):
        check_scale(result, name)
    with single_threaded():
        pair = Pair.of(before, after, sites_of(template), " and ".join(names))
        check_area(pair, ~pair.hairline, "is seen in both")
        match, detected = pair.match(~pair.hairline), pair.shared
        resized = size_reasons(pair, plain_growth(match), before, after)
        first = uncovered(pair, match.pose, before, earlier, later=False)
        second = uncovered(pair, match.pose, after, lambda: later, later=True)
        if first is not before or second is not after:
            before, after, pair = first, second, Pair.of(first, second, pair.sites, pair.names)
        rigid = superimpose(pair, later, match, stable)
        resized = resized or size_reasons(pair, rigid.growth * rigid.resized, before, after)
        later = later.seen_from(rigid.pose)
        deformation = deform(pair, later, rigid)
        normals, gaps, distance = _against_scan(pair, later, rigid, deformation.movement)
        displacement = finished(pair, rigid, deformation, normals, gaps)
        to_after = np.linalg.inv(after.pose) @ rigid.pose
        movement, nearest = _at_landmarks(pair, displacement, before, after, to_after)
        points = move(to_after, move(before.pose, before.landmarks.points) + movement)
        joint = replace(
            after,
            landmarks=Landmarks(after.landmarks.names, points),
            dense=move_points(to_after, pair.points + displacement),
            observed=pair.shared,
        )
        volumes = volumes_of(pair, rigid, deformation.movement, normals, gaps)
        moved = Landmarks(before.landmarks.names, movement)
        return Change(
            before,
            joint,
            np.linalg.inv(to_after @ before.pose),
            moved,
            displacement,
            distance,
            (rigid.stable & ~pair.hairline)[pair.sites.owner] & pair.shared,
            rigid.changed[pair.sites.owner],
            (
                *resized,
                *pair_reasons(match, rigid, before, after, moved),
                *volume_reasons(pair, rigid, volumes, detected),
            ),
            _workings=Workings(template, pair, rigid, deformation, nearest, volumes),
        )


def _against_scan(
    pair: Pair, later: Surface, rigid: Superimposition, movement: Floats
) -> tuple[Floats, Floats, Floats]:
    """(the moved face's normals, the gaps that it leaves to the later scan, the unmoved face's distances to that)."""
    sizes = lengths(movement)
    gaps, distance, normals = rigid.distances.copy(), rigid.distances.astype(np.float64), pair.normals
    if len(rows := np.flatnonzero(pair.shared & (sizes > UNMOVED))):
        moved = pair.points + movement
        normals = vertex_normals(moved, pair.sites.triangles)
        gaps[rows] = later.gaps(moved.take(rows, axis=0), normals.take(rows, axis=0), REACH, AGREEMENT)
        # Only those that the first search did not reach, and that have found their skin since.
        rows = rows[np.isnan(distance[rows]) & np.isfinite(gaps[rows])]
        offsets = later.offsets(pair.points[rows], sizes.max() + REACH)
        distance[rows] = np.copysign(lengths(offsets), along(offsets, normals[rows] + pair.normals[rows]))
    return normals, gaps, np.where(pair.shared & (rigid.changed | ~pair.hairline)[pair.sites.owner], distance, np.nan)


def _at_landmarks(
    pair: Pair, displacement: Floats, before: Result, after: Result, to_after: Floats
) -> tuple[Floats, Ints]:
    """(each landmark's movement, its nearest dense point). One that a person placed on the later scan ends there."""
    points = move(before.pose, before.landmarks.points)
    known = np.nan_to_num(points).astype(np.float32)
    nearest = nearest_three(pair.points, known)
    weights = 1 / (np.square(pair.points[nearest] - known[:, None]).sum(axis=2) + 0.1)
    movement = np.einsum("lk,lkd->ld", weights / weights.sum(axis=1, keepdims=True), displacement[nearest])
    placed = np.isin(after.landmarks.names, after.manual)
    ends = np.where(placed[:, None], move(np.linalg.inv(to_after), after.landmarks.points), points + movement)
    return ends - points, nearest[:, 0]
