"""Principal components, and instances of the patches that they describe (sections II-B and II-C)."""

import numpy as np

from fastlm.detection.sfam.maps import Maps
from fastlm.geometry.pca import principal_axes
from fastlm.model.features import Appearance
from fastlm.model.layouts import SfamLayout
from fastlm_kernels.arrays import Bools, Floats

KEPT_VARIANCE = 0.95
LIMIT = 3.0  # standard deviations
MOST_MODES = 120  # of patches. It bounds the file's size, and later modes hold the scanner's noise.
LEAST_CONTRAST = 2.0  # grey levels: a patch with less is not stretched, as it shows only noise


def centred(patches: Floats) -> Floats:
    return patches - patches.mean(axis=(-2, -1), keepdims=True)


def geometry_patches(maps: Maps, points: Floats, layout: SfamLayout) -> Floats:
    """Each is centred, so that it does not matter where z = 0 lies."""
    return centred(maps.range_grids(points, layout.patch, layout.relief))


def texture_patches(maps: Maps, points: Floats, layout: SfamLayout) -> Floats:
    """Each is centred and has unit contrast, so that neither the skin's tone nor the exposure matters."""
    patches = centred(maps.intensity_grids(points, layout.patch))
    return patches / np.maximum(patches.std(axis=(1, 2), keepdims=True), np.float32(LEAST_CONTRAST))


def learn_appearance(patches: Floats, known: Bools) -> Appearance:
    """From patches (n, L, patch, patch), of which only the `known` (n, L) count."""
    weights = known.astype(np.float32)[..., None, None]
    mean = (patches * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
    rows = ((patches - mean) * weights).reshape(len(patches), -1)
    modes, deviations = principal_axes(rows / np.float32(np.sqrt(max(len(rows) - 1, 1))), MOST_MODES, KEPT_VARIANCE)
    steps = np.rint(127 * modes / np.abs(modes).max(axis=1, keepdims=True)).astype(np.int8)
    return Appearance(mean, steps.reshape(-1, *mean.shape), deviations)


def instance(model: Appearance, patches: Floats, weights: Floats) -> Floats:
    """The model's nearest patches within three standard deviations (equation 5). A weight of 0 ignores a patch."""
    amounts = model.basis @ ((patches - model.mean) * weights.astype(np.float32)[:, None, None]).ravel()
    amounts = np.clip(amounts, -LIMIT * model.deviations, LIMIT * model.deviations)
    return model.mean + (amounts @ model.basis).reshape(model.mean.shape)
