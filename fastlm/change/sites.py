"""Patches of a template, a few mm wide, over which gaps are pooled. Any template gives about the same number."""

from dataclasses import dataclass

import numpy as np
from pykdtree.kdtree import KDTree
from scipy import sparse
from scipy.spatial.distance import cdist

from fastlm.batch.store import StoredTemplate
from fastlm.geometry.mesh import Mesh, edges_of
from fastlm.measuring.regions import region_masks
from fastlm.model import Template
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.blend_vectors import blend_vectors
from fastlm_kernels.components import label_vertices
from fastlm_kernels.normals import vertex_normals

SPACING = 6.5  # mm: the furthest that a point lies from its site
TURN = 5.0  # mm that a radian between normals counts as, so that sites crowd where the face is curved
LIPS_APART, LIPS_FADE = 6.0, 12.0  # mm: each lip is set this far off in a fourth dimension, and this far round it
FINE, WIDE, BROAD = 4.0, 9.0, 25.0  # mm: the standard deviations of the three smoothings
NEIGHBOURS = 1.75 * SPACING
FAINTEST = 1e-3  # of a smoothing's peak: where it ends
BLENDED = 8  # sites between which a point is interpolated
# In the face frame, on the left. Lashes, wet eyeballs and brows scan differently every time.
EYES_AND_BROWS = (((33, 35), (21, 14)), ((34, 57), (30, 16)))  # the centres and half axes of ellipses
HAIR_ABOVE, HAIR_BEHIND = 62.0, -70.0  # mm of y and of z: where hair may hang over the template
OUTER_TOP, OUTER_BACK = 90.0, -108.0  # and where it may do so with no sign, because the template ends


@dataclass(frozen=True, eq=False)
class Sites:
    triangles: Ints  # (T, 3): the template's
    owner: Ints  # (P,): each point's site
    places: Floats  # (S, 3) on the mean face
    areas: Floats  # (P,): mm squared on the mean face
    sizes: Floats  # (S,): the same for each site
    members: sparse.csr_array  # (S, P): sums over each site's points
    means: sparse.csr_array  # (S, P): averages over them, by area
    blend: sparse.csr_array  # (P, S): interpolates
    sharpening: sparse.csr_array  # (S, S): adds what interpolation takes from a peak
    fine: sparse.csr_array  # (S, S): Gaussians of the distances, with the lips apart
    wide: sparse.csr_array
    broad: Floats
    neighbours: sparse.csr_array  # (S, S)
    links: Ints  # (2, E): each two neighbours once, the lower first
    lengths: Floats  # (E,) mm
    rings: sparse.csr_array  # (P, P): sums over each point and the next ones
    unsteady: Bools  # (S,): the eyes and brows
    hairy: Bools  # (S,): where hair may be
    outer: Bools  # (S,)

    def pooled(self, values: Floats, weights: Floats) -> Floats:
        """(S,): the weighted mean of values (P,) at each site, or 0 where it has no weight."""
        return self.members @ (values * weights) / (self.members @ weights + 1e-9)

    def spread(self, vectors: Floats) -> Floats:
        """(P, 3) from (S, 3)."""
        return blended(self.blend, blended(self.sharpening, vectors))

    def grown(self, mask: Bools) -> Bools:
        return self.neighbours @ mask


def blended(matrix: sparse.csr_array, vectors: Floats) -> Floats:
    return blend_vectors(matrix.indptr, matrix.indices, matrix.data, np.ascontiguousarray(vectors, np.float32))


def smoothed(kernel: sparse.csr_array, values: Floats, weights: Floats | None = None) -> Floats:
    """The weighted mean of values (S, ...) round each site."""
    weights = np.ones(len(values), np.float32) if weights is None else weights.astype(np.float32)
    return ((kernel @ (values.T * weights).T.astype(np.float32)).T / (kernel @ weights + np.float32(1e-12))).T


def patches(sites: Sites, within: Bools) -> Ints:
    """(S,): a label for each connected patch of these sites, and for each other site."""
    joined = sites.links[:, within[sites.links[0]] & within[sites.links[1]]]
    return label_vertices(np.ascontiguousarray(joined[[0, 1, 1]].T, np.int32), len(within))


def vertex_areas(points: Floats, triangles: Ints) -> Floats:
    a, b, c = points[triangles.T]
    thirds = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6
    return np.bincount(triangles.ravel(), thirds.repeat(3), len(points)).astype(np.float32)


_known: dict[str, Sites] = {}


def sites_of(template: Template | StoredTemplate) -> Sites:
    if template.id not in _known:
        _known[template.id] = _sites(template)
    return _known[template.id]


def _sites(template: Template | StoredTemplate) -> Sites:
    mesh = Mesh.of(template.vertices, template.triangles)
    areas = vertex_areas(mesh.vertices, mesh.triangles) + np.float32(1e-6)
    places = np.column_stack([mesh.vertices, _lip_offsets(template)])
    owner = _clusters(np.column_stack([places, TURN * vertex_normals(mesh.vertices, mesh.triangles)]))
    members = sparse.csr_array((np.ones(len(owner), np.float32), (owner, np.arange(len(owner), dtype=np.int32))))
    means = sparse.csr_array(members * (areas / (members @ areas)[owner]))
    centres = means @ places
    blend = _blend(places, centres)
    squares = cdist(centres, centres, "sqeuclidean").astype(np.float32)
    bells = (np.exp(-squares / (2 * width**2)) for width in (FINE, WIDE, BROAD))
    fine, wide, broad = (np.where(bell > FAINTEST, bell, 0) for bell in bells)
    links, edges = np.array(np.nonzero(np.triu(squares < NEIGHBOURS**2, 1))), edges_of(mesh.triangles)[0].T
    ends = np.concatenate([edges, edges[::-1], np.tile(np.arange(len(owner)), (2, 1))], axis=1)
    x, y, z = centres[:, :3].T
    ellipses = [np.hypot((np.abs(x) - u) / a, (y - v) / b) < 1 for (u, v), (a, b) in EYES_AND_BROWS]
    return Sites(
        mesh.triangles,
        owner.astype(np.intp),
        centres[:, :3],
        areas,
        members @ areas,
        members,
        means,
        blend,
        2 * sparse.csr_array(sparse.identity(len(centres), np.float32)) - means @ blend,
        sparse.csr_array(fine),
        sparse.csr_array(wide),
        broad,
        sparse.csr_array(squares < NEIGHBOURS**2),
        links,
        np.sqrt(squares[links[0], links[1]]),
        sparse.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends))),
        np.any(ellipses, axis=0) & (z > HAIR_BEHIND),
        (y > HAIR_ABOVE) | ((z < HAIR_BEHIND) & (y > -55)),
        (y > OUTER_TOP) | (z < OUTER_BACK),
    )


def _lip_offsets(template: Template | StoredTemplate) -> Floats:
    """(P,): a coordinate that jumps between the lips, which touch and yet move apart."""
    masks, vertices = region_masks(template), template.vertices
    upper, lower = masks["upper_lip"], masks["lower_lip"]
    offsets = np.zeros(len(vertices), np.float32)
    if upper.any() and lower.any():
        for sign, own, other in ((1, upper, lower), (-1, lower, upper)):
            apart = KDTree(vertices[other]).query(vertices[own])[0]
            across = np.abs(vertices[own, 0]) / np.abs(vertices[own, 0]).max()
            offsets[own] = (
                sign * LIPS_APART * np.exp(-np.square(apart / LIPS_FADE)) * np.maximum(1 - 1.6 * across**2, 0)
            )
    return offsets


def _clusters(places: Floats) -> Ints:
    """Each point's nearest site, of those that farthest-point sampling picks."""
    columns = np.ascontiguousarray(places.T, np.float32)
    owner, least = np.zeros(len(places), np.int32), np.full(len(places), np.inf, np.float32)
    for site in range(len(places)):
        furthest = least.argmax()
        if least[furthest] < SPACING**2:
            break
        squares = np.square(columns - columns[:, furthest, None]).sum(axis=0)
        owner[squares < least] = site
        np.minimum(least, squares, out=least)
    return owner


def _blend(places: Floats, centres: Floats) -> sparse.csr_array:
    distances, nearest = KDTree(centres.astype(np.float32)).query(places.astype(np.float32), k=BLENDED)
    weights = np.exp(-4 * np.square(distances / distances[:, -1:]))
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, nearest.size + 1, BLENDED, dtype=np.int32)
    return sparse.csr_array((weights.ravel(), nearest.ravel().astype(np.int32), starts), (len(places), len(centres)))
