"""Choosing the target points, and training their regressors."""

from pathlib import Path

import numpy as np
from scipy.special import expit

from fastlm.detection.constraints import inverted
from fastlm.detection.regression.regressors import (
    LOWER,
    NO_SKIN,
    OFFSET,
    OUTPUTS,
    SIDES,
    TRIANGLE,
    Patches,
    triangles_of,
)
from fastlm.model import BarycentricPoints, Network
from fastlm.recipe.binding import Atlas
from fastlm.recipe.learning import Learner
from fastlm.recipe.samples import DEPTH_STEP, NO_DEPTH, REGRESSION, REGRESSION_LAYOUT
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.normals import vertex_normals

EXTRA_TARGETS = 8  # on each side, where no landmark is near
SCANS_PER_STEP, LOOKS_PER_SCAN = 32, 2
ZOOM = 0.05  # a patch's scale varies by this much, which shows each regressor more shapes than the heads have
# mm. Moving a point's surroundings teaches its regressor to go by the feature, and not by where features usually are.
WARP, WARP_WIDTHS = 4.0, (7, 22)
FINEST_CLAIM = 0.2  # of the jitter: noise on the truth, so that no regressor claims more than a real scan allows


def choose_targets(atlas: Atlas) -> tuple[BarycentricPoints, Ints, Ints]:
    """(the target points, each regressor's two targets, each regressor's two views)."""
    farkas = atlas.landmark_sets["farkas"]
    named = {name: int(row[0]) for name, row in zip(farkas.names, farkas.vertices, strict=True) if row[0] == row[1]}
    for number in range(EXTRA_TARGETS):
        gaps = np.linalg.norm(atlas.vertices[:, None] - atlas.vertices[list(named.values())], axis=2).min(axis=1)
        row = int(np.argmax(gaps * (atlas.vertices[:, 0] > 10)))
        named |= {f"guide {number}_l": row, f"guide {number}_r": int(atlas.mirror[row])}
    rows = np.array(list(named.values()), np.int32)
    targets = BarycentricPoints(
        tuple(named), rows[:, None].repeat(3, axis=1), np.tile(np.array([1, 0, 0], np.float32), (len(rows), 1))
    )
    pairs = np.array(
        [
            [place, rows.tolist().index(atlas.mirror[row])]
            for place, row in enumerate(rows)
            if atlas.vertices[row, 0] >= 0
        ],
        np.int32,
    )

    normals = vertex_normals(atlas.vertices, atlas.triangles)
    around = np.linalg.norm(atlas.vertices[rows[pairs[:, 0]], None] - atlas.vertices, axis=2) < 9
    facing = (
        (around @ normals)
        @ np.array([view.rotation[2] for view in REGRESSION_LAYOUT.views]).T
        / around.sum(axis=1, keepdims=True)
    )
    # The front sees both sides of a feature, so it is the first view wherever it sees well enough.
    facing[:, 0] += np.where(facing[:, 0] > 0.5, 1, 0)
    facing[:, 2] = -np.inf
    return targets, pairs, np.argsort(-facing, axis=1)[:, :2].astype(np.int32)


def learn_regressors(shared: tuple[Path, Ints, Ints], task: tuple[int, int, int]) -> Network:
    """One level's regressors, with so many hidden units and steps, from the samples in a folder."""
    (folder, pairs, views), (level, width, steps) = shared, task
    stored, truth, no_skin = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("maps", "points", "no_skin"))
    rng = np.random.default_rng([REGRESSION, width])
    patches = Patches.of(REGRESSION_LAYOUT, views, level)

    def batch(count: int) -> tuple[Floats, Floats, Floats]:
        numbers = rng.integers(len(stored), size=count)
        offsets = rng.standard_normal((count, LOOKS_PER_SCAN, len(pairs), 2, 3), np.float32)
        zooms = np.exp(ZOOM * rng.standard_normal((*offsets.shape[:-1], 1), np.float32))
        aims = offsets * SIDES * zooms * np.float32(REGRESSION_LAYOUT.jitters[level])
        shifts = rng.standard_normal(aims.shape, np.float32) * WARP * rng.random(zooms.shape, np.float32) ** 1.5
        warps = np.concatenate([aims, shifts, rng.uniform(*WARP_WIDTHS, zooms.shape)], axis=-1, dtype=np.float32)
        starts, inputs = truth[numbers][:, None, pairs] - aims, []
        for row, number in enumerate(numbers):
            depths = np.asarray(stored[number])
            maps = depths * np.float32(DEPTH_STEP)
            maps[depths == NO_DEPTH] = np.nan
            for places, zoom, warp in zip(starts[row], zooms[row], warps[row], strict=True):
                inputs.append(patches.look(maps, places, zoom.reshape(-1, 1), warp.reshape(-1, 7)))
        labels = no_skin[numbers.repeat(LOOKS_PER_SCAN)][:, pairs].swapaxes(0, 1).reshape(len(pairs), -1, 2)
        return np.concatenate(inputs, axis=1), np.moveaxis(offsets, 2, 0).reshape(len(pairs), -1, 3), labels

    learner = Learner(batch(200)[0], (width, 64, OUTPUTS), steps, rng)
    for _ in range(steps):
        inputs, offsets, labels = batch(SCANS_PER_STEP)
        learner.backward(_gradient(learner.forward(inputs), offsets, labels, rng))
    return learner.network()


def _gradient(outputs: Floats, offsets: Floats, labels: Floats, rng: np.random.Generator) -> Floats:
    """Of the distance to the truth, of that miss's Gaussian likelihood, and of the labels' cross-entropy."""
    gradient, miss = np.empty_like(outputs), outputs[..., OFFSET] - offsets
    gradient[..., OFFSET] = miss / np.sqrt(0.02 + np.einsum("enk,enk->en", miss, miss))[..., None]
    miss += FINEST_CLAIM * rng.standard_normal(miss.shape, np.float32)
    lower = triangles_of(outputs)
    along = np.einsum("enk,enkj->enj", miss, lower)
    surprise = np.minimum(1, 14 / (1e-6 + np.einsum("enj,enj->en", along, along)))  # a wild miss counts as a bad one
    slope = (surprise[..., None] * miss)[..., None] * along[..., None, :] - inverted(
        lower @ lower.swapaxes(-1, -2) + np.eye(3, dtype=np.float32)
    ) @ lower
    gradient[..., TRIANGLE] = 0.25 * slope[..., LOWER[0], LOWER[1]]
    gradient[..., NO_SKIN] = 0.5 * (expit(outputs[..., NO_SKIN]) - labels)
    return gradient
