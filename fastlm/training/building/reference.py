"""The face that the scans are matched to: at first one of them, and later their mean."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from fastlm.geometry import farthest_points
from fastlm.geometry.mesh import Mesh
from fastlm.training.building.chart import GRID, THUMBNAIL_STEP, extended, from_chart, grid_mesh, places_of, thumbnail
from fastlm.training.building.matching import blurred_maps
from fastlm.training.building.sampling import seed_points, triangulate
from fastlm_kernels.arrays import Bools, Floats

MOST_MATCHED = 400  # seeds, some 5 mm apart. More would only repeat them, since patches are 20 mm wide.
MARGIN = 3  # mm round the shipped template's outline, so that the landmarks on that outline fall inside
LEAST_SEEN = 1 / 3  # of the scans, for a part of the face to be modelled
MISSING = 6.0  # mm: a node that a face lacks counts against it as one this far from the typical face
BLEND = 6.0  # mm over which the filling of a hole follows its rim


@dataclass(frozen=True, eq=False)
class Reference:
    mesh: Mesh  # the seeds come first, then the uniform samples
    seeds: int  # how many of them are matched; any leading run of farthest points is evenly spread
    maps: tuple[Floats, Floats]  # as the coarse and the fine patches see it


def common_region(thumbnails: list[Floats], outline: Floats, crop: float | None) -> Bools:
    """The nodes of the chart that the model covers: one piece, within the map `outline`, that enough scans saw."""
    seen = ndimage.gaussian_filter(
        sum(np.isfinite(one).astype(np.float32) for one in thumbnails) / len(thumbnails), 1.5
    )
    region = ndimage.map_coordinates(seen, np.indices(GRID.shape) / THUMBNAIL_STEP, order=1) >= LEAST_SEEN
    region &= ndimage.distance_transform_edt(np.isnan(outline)) <= MARGIN
    if crop is not None:
        region[region] = np.linalg.norm(from_chart(places_of(region), extended(outline)[region]), axis=1) <= crop
    pieces = ndimage.label(region)[0]
    return ndimage.binary_fill_holes(pieces == np.bincount(pieces[region], minlength=2)[1:].argmax() + 1)


def most_typical(thumbnails: list[Floats], region: Bools) -> int:
    """The scan that is most complete, and closest to the others."""
    ranges = np.array([one[thumbnail(region)] for one in thumbnails])
    ranges = ranges[:, np.isfinite(ranges).any(axis=0)]
    return int(np.fmin(np.abs(ranges - np.nanmedian(ranges, axis=0)), MISSING).mean(axis=1).argmin())


def completed(ranges: Floats, expected: Floats) -> Floats:
    """A map whose gaps take the shape of `expected`, moved to meet their rims."""
    return np.where(np.isnan(ranges), expected + ndimage.gaussian_filter(extended(ranges - expected), BLEND), ranges)


def reference_of(ranges: Floats, region: Bools, seeds: int, samples: int) -> Reference:
    """Sample a full map at both speeds. The uniform front starts from the seeds, so that no point is drawn twice."""
    inside = np.where(region, ranges, np.nan)
    surface = grid_mesh(inside, 1)
    first = seed_points(surface, seeds)
    count = min(len(first) + samples, len(surface.vertices))
    points = surface.vertices[farthest_points(surface.vertices, surface.triangles, count, start=first)]
    return Reference(Mesh.of(points, triangulate(points, inside)), min(len(first), MOST_MATCHED), blurred_maps(ranges))
