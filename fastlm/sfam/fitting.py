"""Steps 2 to 5 of Algorithm 1: instances, correlation meshes, and the configuration that they favour."""

from dataclasses import replace

import numpy as np

from fastlm.geometry.correlation import correlate
from fastlm.model.features import Sfam
from fastlm.sfam.appearance import LEAST_CONTRAST, geometry_patches, instance, texture_patches
from fastlm.sfam.maps import Maps
from fastlm.sfam.objective import Objective
from fastlm.sfam.resting import Rest
from fastlm_kernels.arrays import Floats

REACH = 7  # mm that a landmark may move from where it came to rest
ASTRAY = 2.2  # mm by which the mean patches may move a good start, on average
# A texture is used if it resembles a face's, as a mean correlation, within so many mm of where the shape says.
LEAST_RESEMBLANCE, MOST_SLIP = 0.3, 3


def correlated(sfam: Sfam, maps: Maps, rest: Rest) -> Floats:
    """The landmarks (L, 3) that fit the shape best, and the texture too if that agrees with the shape."""
    (alpha, beta), rest = sfam.balance, _recovered(sfam, maps, rest)
    centres, shapes = geometry_meshes(sfam, maps, rest)
    weights = objective(rest, beta * shapes, centres).maximise(np.zeros(len(rest.modes)))
    textures = _texture_meshes(sfam, maps, rest.points(weights), centres, rest.usable) if alpha else None
    if textures is not None:
        weights = objective(rest, alpha * textures + beta * shapes, centres).maximise(weights)
    return rest.points(weights)


def _recovered(sfam: Sfam, maps: Maps, rest: Rest) -> Rest:
    """A start that is astray, moved to where the mean patches fit. An instance made there would only confirm it."""
    centres = np.rint(rest.mean)
    regions = maps.range_grids(centres, sfam.layout.patch + 2 * REACH, sfam.layout.relief)
    function = objective(rest, sfam.balance[1] * correlate(regions, sfam.geometry.mean), centres)
    points = rest.points(function.approach(np.zeros(len(rest.modes))))
    moved = rest.usable @ np.linalg.norm((points - rest.mean)[:, :2], axis=1)
    return replace(rest, mean=points) if moved > ASTRAY * rest.usable.sum() else rest


def geometry_meshes(sfam: Sfam, maps: Maps, rest: Rest) -> tuple[Floats, Floats]:
    """(the centres of the regions, F_z over each). They lie on nodes, so that a region needs no interpolation."""
    points = rest.mean
    patches, centres = (
        instance(sfam.geometry, geometry_patches(maps, points, sfam.layout), rest.usable),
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


def objective(rest: Rest, meshes: Floats, centres: Floats) -> Objective:
    """Equation 8, given alpha F_g + beta F_z on regions round the centres."""
    modes = rest.modes[..., :2].reshape(len(rest.modes), -1)
    return Objective(
        (meshes * rest.usable[:, None, None]).astype(np.float32), (rest.mean - centres)[:, :2] + REACH, modes
    )


def _summit(values: Floats) -> float:
    """Where the parabola through three values peaks, from the middle one, which is the highest."""
    return float((values[2] - values[0]) / max(2 * (2 * values[1] - values[0] - values[2]), 1e-9))
