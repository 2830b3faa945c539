"""The template, its landmark sets, and where its vertices lie on each source's heads."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import RBFInterpolator
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from fastlm.core.landmarks import Landmarks
from fastlm.geometry.mesh import edges_of
from fastlm.geometry.transforms import FLIP
from fastlm.model import BarycentricPoints, Template, load_model
from fastlm.model.barycentric import to_barycentric
from fastlm.recipe.meshing import half_mesh
from fastlm.recipe.placing import DEFINITIONS, Skin, place_name
from fastlm.recipe.sources import Source
from fastlm_kernels.arrays import Bools, Floats, Ints

LOOSEST_FIT = 1.3  # mm: a vertex further from the skin spans an eye or a nostril
SAME_POINT = 0.05  # mm: far above rounding, and far below the spacing of the vertices
SMOOTHING = 4  # rounds, which ease those vertices into their neighbours


@dataclass(frozen=True, eq=False)
class Atlas:
    """The template as it lies on the ICT mean head."""

    vertices: Floats
    triangles: Ints
    mirror: Ints
    rows: dict[str, int]  # the vertex of each named place on the midline or the left
    spanning: Bools  # the vertices that lie on no skin, and follow their neighbours
    landmark_sets: dict[str, BarycentricPoints]


@dataclass(frozen=True, eq=False)
class Binding:
    """A head's true dense points are `weights @ its vertices + offsets`."""

    weights: sparse.csr_matrix
    offsets: Floats


def make_atlas(ict: Source) -> Atlas:
    skin = Skin(ict)
    half = half_mesh(ict, skin, np.random.default_rng(0))
    closest = skin.index.closest(half.vertices, LOOSEST_FIT)
    left = np.flatnonzero(half.vertices[:, 0] != 0)
    points = closest.points
    points[half.vertices[:, 0] == 0, 0] = 0
    mirror = np.concatenate([np.arange(len(points)), left])
    mirror[left] = len(points) + np.arange(len(left))
    vertices = np.concatenate([points, points[left] * FLIP])
    triangles = np.concatenate([half.triangles, mirror[half.triangles][:, ::-1]]).astype(np.int32)
    spanning, laplacian = ~np.concatenate([closest.found, closest.found[left]]), _laplacian(triangles)
    for _ in range(SMOOTHING):
        vertices[spanning] -= 0.5 * (laplacian @ vertices / laplacian.diagonal()[:, None])[spanning]
    vertices = (vertices + vertices[mirror] * FLIP) / 2
    order = _shipped_order(vertices)
    moved = np.argsort(order).astype(np.int32)
    vertices, triangles, mirror, spanning = vertices[order], moved[triangles], moved[mirror[order]], spanning[order]
    rows = {name: int(moved[row]) for name, row in half.rows.items()}
    farkas = _farkas(rows, mirror)
    sets = {"farkas": farkas, "ibug68": _ibug(farkas, skin, Template.of(vertices, triangles))}
    return Atlas(vertices, triangles, mirror, rows, spanning, sets)


def _shipped_order(vertices: Floats) -> Ints:
    """The shipped template's order of rows, if these are its points, and otherwise their own.

    Farthest-point sampling meets ties that rounding decides, and a released template's rows must keep their meaning.
    """
    gaps, order = KDTree(vertices).query(load_model().template.vertices)
    same = len(np.unique(order)) == len(order) == len(vertices) and gaps.max() < SAME_POINT
    return order if same else np.arange(len(vertices))


def _laplacian(triangles: Ints) -> sparse.csr_matrix:
    edges = edges_of(triangles)[0]
    links = sparse.csr_matrix((np.ones(len(edges)), edges.T), (triangles.max() + 1,) * 2)
    return sparse.csgraph.laplacian(links + links.T).tocsr()


def _farkas(rows: dict[str, int], mirror: Ints) -> BarycentricPoints:
    vertices = {}
    for name, entry in DEFINITIONS["farkas"].items():
        ends = [rows[place_name(end)] for end in entry.get("between", [name, name])]
        if mirror[ends[0]] == ends[0]:
            vertices[name] = ends
        else:
            vertices |= {f"{name}_l": ends, f"{name}_r": mirror[ends].tolist()}
    corners = np.array(list(vertices.values()), np.int32)[:, [0, 1, 1]]
    return BarycentricPoints(
        tuple(vertices), corners.copy(), np.tile(np.array([0.5, 0.5, 0], np.float32), (len(corners), 1))
    )


def _ibug(farkas: BarycentricPoints, skin: Skin, template: Template) -> BarycentricPoints:
    found = {}
    for number, entry in DEFINITIONS["ibug"].items():
        sides = {int(number): "_l", entry["mirror"]: "_r"} if "mirror" in entry else {int(number): ""}
        for place, side in sides.items():
            if "at" in entry:
                found[place] = farkas.take([farkas.names.index(entry["at"] + side)])
            else:
                point = skin.place(entry["ict"]) * (FLIP if side == "_r" else 1)
                found[place] = to_barycentric(Landmarks([number], [point]), template)
    order = [found[number] for number in range(1, 69)]
    names = tuple(f"ibug_{number}" for number in range(1, 69))
    return BarycentricPoints(
        names, np.concatenate([one.vertices for one in order]), np.concatenate([one.weights for one in order])
    )


def bind(atlas: Atlas, source: Source) -> Binding:
    """Carry the template onto a source's mean head by its named places, and tie each vertex to the skin there."""
    skin = Skin(source)
    named = skin.named()
    rows, targets = np.array([atlas.rows[name] for name in named]), np.array(list(named.values()))
    rows, first = np.unique(np.concatenate([rows, atlas.mirror[rows]]), return_index=True)
    targets = np.concatenate([targets, targets * FLIP])[first]
    carried = RBFInterpolator(atlas.vertices[rows], targets, kernel="linear", degree=1)(atlas.vertices)
    closest = skin.index.closest(carried, 40)
    corners = skin.mesh.triangles[closest.triangles]
    places = np.repeat(np.arange(len(carried)), 3)
    weights = sparse.csr_matrix((closest.weights.ravel(), (places, corners.ravel())), (len(carried), len(source.mean)))

    laplacian, free = _laplacian(atlas.triangles), atlas.spanning
    following = spsolve(laplacian[free][:, free].tocsc(), -laplacian[free][:, ~free].tocsc())
    weights = sparse.vstack([weights[~free], following @ weights[~free]]).tocsr()
    weights = weights[np.argsort(np.argsort(free, kind="stable"))].astype(np.float32)
    offsets = np.zeros((len(carried), 3), np.float32)
    offsets[free] = carried[free] - following @ carried[~free]
    return Binding(weights, offsets)
