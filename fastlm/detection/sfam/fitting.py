"""Steps 2 to 5 of Algorithm 1: instances, correlation meshes, and the configuration that they favour."""

from dataclasses import replace

import numpy as np

from fastlm.detection.sfam.appearance import LEAST_CONTRAST, geometry_patches, instance, texture_patches
from fastlm.detection.sfam.initial_fit import InitialFit
from fastlm.detection.sfam.maps import Maps
from fastlm.detection.sfam.objective import Objective
from fastlm.geometry.correlation import correlate
from fastlm.model.features import Sfam
from fastlm_kernels.arrays import Floats

REACH = 7  # mm that a landmark may move from its initial fit
ASTRAY = 2.2  # mm by which the mean patches may move a good start, on average
# A texture is used if it resembles a face's, as a mean correlation, within so many mm of where the shape says.
LEAST_RESEMBLANCE, MOST_SLIP = 0.3, 3


def correlated(sfam: Sfam, maps: Maps, start: InitialFit) -> Floats:
    """The landmarks (L, 3) that fit the shape best, and the texture too if that agrees with the shape."""
    (alpha, beta), start = sfam.balance, _recovered(sfam, maps, start)
    centres, shapes = geometry_meshes(sfam, maps, start)
    weights = objective(start, beta * shapes, centres).maximise(np.zeros(len(start.modes)))
    textures = _texture_meshes(sfam, maps, start.points(weights), centres, start.usable) if alpha else None
    if textures is not None:
        weights = objective(start, alpha * textures + beta * shapes, centres).maximise(weights)
    return start.points(weights)


def _recovered(sfam: Sfam, maps: Maps, start: InitialFit) -> InitialFit:
    """A start that is astray, moved to where the mean patches fit. An instance made there would only confirm it."""
    centres = np.rint(start.mean)
    regions = maps.range_grids(centres, sfam.layout.patch + 2 * REACH, sfam.layout.relief)
    function = objective(start, sfam.balance[1] * correlate(regions, sfam.geometry.mean), centres)
    points = start.points(function.approach(np.zeros(len(start.modes))))
    moved = start.usable @ np.linalg.norm((points - start.mean)[:, :2], axis=1)
    return replace(start, mean=points) if moved > ASTRAY * start.usable.sum() else start


def geometry_meshes(sfam: Sfam, maps: Maps, start: InitialFit) -> tuple[Floats, Floats]:
    """(the centres of the regions, F_z over each). They lie on nodes, so that a region needs no interpolation."""
    points = start.mean
    patches, centres = (
        instance(sfam.geometry, geometry_patches(maps, points, sfam.layout), start.usable),
        np.rint(points),
    )
    return centres, correlate(maps.range_grids(centres, sfam.layout.patch + 2 * REACH, sfam.layout.relief), patches)


def _texture_meshes(sfam: Sfam, maps: Maps, points: Floats, centres: Floats, usable: Floats) -> Floats | None:
    """F_g over each region, once the texture is slid onto the shape's points. None if no texture fits them."""
    if sfam.texture is None or maps.intensity is None or not usable.any():
        return None
    regions = maps.intensity_grids(points, sfam.layout.patch + 2 * REACH)
    if np.median(regions.std(axis=(1, 2))) < LEAST_CONTRAST:
        return None
    meshes = correlate(regions, sfam.texture.mean)
    together = np.tensordot(usable / usable.sum(), meshes, 1)
    row, column = np.unravel_index(together.argmax(), together.shape)
    if together[row, column] < LEAST_RESEMBLANCE or np.hypot(row - REACH, column - REACH) > MOST_SLIP:
        return None
    across, up = together[row, column - 1 : column + 2], together[row - 1 : row + 2, column]
    slip = np.array([column - REACH + _summit(across), row - REACH + _summit(up), 0])
    patches = instance(sfam.texture, texture_patches(maps, points + slip, sfam.layout), usable)
    return correlate(maps.intensity_grids(centres + slip, sfam.layout.patch + 2 * REACH), patches)


def objective(start: InitialFit, meshes: Floats, centres: Floats) -> Objective:
    """Equation 8, given alpha F_g + beta F_z on regions round the centres."""
    modes = start.modes[..., :2].reshape(len(start.modes), -1)
    return Objective(
        (meshes * start.usable[:, None, None]).astype(np.float32), (start.mean - centres)[:, :2] + REACH, modes
    )


def _summit(values: Floats) -> float:
    """Where the parabola through three values peaks, from the middle one, which is the highest."""
    return float((values[2] - values[0]) / max(2 * (2 * values[1] - values[0] - values[2]), 1e-9))
