"""The template's mesh: points spread over a scan of the left half of a mean head, and mirrored."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import sparse
from scipy.interpolate import PchipInterpolator
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay, KDTree

from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh, crop, edges_of
from fastlm.geometry.range_map import draw, sample
from fastlm.recipe.placing import DEFINITIONS, FRONT, SEAM_STEPS, Skin
from fastlm.recipe.sources import Source
from fastlm.simulation.scanner import Scanner, merge, shoot
from fastlm_kernels.arrays import Bools, Floats, Ints

HALF_POINTS = 3560
FINEST, COARSEST = 2.1, 3.7  # mm between points, at the eyes, nose and lips, and far from them
FEATURES = ("en", "ps", "pi", "ex", "prn", "al", "sn", "ls", "li", "ch")
CHART_CENTRE = np.array([0, 0, -85])
# Wide bridging closes the nostrils and the lips, so that the surface is one sheet.
SCANNER = Scanner(
    cameras=((0, 10), (0, -35), (0, -70), (45, 0), (-45, 0), (85, -15), (45, -45), (-45, -45), (40, 35), (-40, 35)),
    field=((-12, -105, -140), (95, 120, 12)),
    resolution=0.7,
    bridging=4.5,
    blur=0.6,
    noise=0,
    steepest=80,
)


@dataclass(frozen=True, eq=False)
class HalfMesh:
    vertices: Floats
    triangles: Ints
    rows: dict[str, int]  # the vertex of each named point


def half_mesh(source: Source, skin: Skin, rng: np.random.Generator) -> HalfMesh:
    """A mesh with a vertex at each named point, rows of vertices along the lids and lips, and a slit for the mouth."""
    sheet = merge(shoot(Mesh.of(source.mean, source.triangles), SCANNER, 1, np.empty((0, 4)), rng), SCANNER, 1, rng)
    sheet = _largest_part(sheet)
    index, named = SurfaceIndex(sheet), skin.named()
    outline = index.closest(_along(np.array(DEFINITIONS["template"]["outline"]), COARSEST), 15).points
    outline[[0, -1], 0] = 0
    inside = _enclosed(_projected(sheet.vertices), _projected(np.concatenate([outline, outline[::-1] * [-1, 1, 1]])))
    chart = _flatten(sheet, inside)

    def spacing(points: Floats) -> Floats:
        distance = KDTree([named[name] for name in FEATURES]).query(points)[0]
        return np.interp(distance, [8, 40], [FINEST, COARSEST])

    def charted(points: Floats) -> Floats:
        closest = index.closest(points, 15)
        places = np.einsum("nc,nck->nk", closest.weights, chart[sheet.triangles[closest.triangles]])
        places[points[:, 0] == 0, 0] = 0
        return places

    # The lips' edges lie under the bridge that closes them, so each is charted where it is seen from the front.
    fixed = index.closest(np.array(list(named.values())), 15).points
    front = draw(sheet, FRONT)
    for row, (name, point) in enumerate(named.items()):
        if " " in name or name == "ch":
            fixed[row] = *point[:2], sample(front, FRONT, point[None])[0][0]
        fixed[row, 0] *= point[0] != 0
    lids = [
        _along(np.array([named[name] for name in ("en", f"p{lid}m", f"p{lid}", f"p{lid}l", "ex")]), 0.3) for lid in "si"
    ]
    lids = [np.array([skin.place([x, y, np.nan]) for x, y, _ in lid]) for lid in lids]
    midline = sheet.vertices[inside & (np.abs(sheet.vertices[:, 0]) < 0.5)] * [0, 1, 1]
    fixed = np.concatenate([fixed, outline[[0, -1]]])
    for curve in (*lids, midline[np.argsort(charted(midline)[:, 1])]):
        fixed = _add_spaced(fixed, curve, 0.85 * spacing(curve))
    fixed = np.concatenate([fixed, outline[KDTree(fixed).query(outline)[0] > 1.5]])

    ground = sheet.vertices[inside & (sheet.vertices[:, 0] > 0)]
    # A free point too near the outline would make a sliver, and one too near the lips' edges would join them.
    rows = {name: row for row, name in enumerate(named)}
    lips = [[*(rows[f"{lip} {step}"] for step in range(SEAM_STEPS)), rows["ch"]] for lip in ("upper", "lower")]
    seam = np.concatenate([_along(fixed[lip], 0.5) for lip in lips])
    ground = ground[(KDTree(_along(outline, 0.5)).query(ground)[0] > 1) & (KDTree(seam).query(ground)[0] > 1.7)]
    vertices = _spread(ground, spacing(ground), fixed)
    vertices[len(fixed) :] = index.closest(vertices[len(fixed) :], 5).points
    places = charted(vertices)
    vertices[: len(named)] = list(named.values())
    triangles = _triangulate(places, *lips)
    on_outline = KDTree(outline).query(vertices)[0] < 1e-3
    wanted = _enclosed(places[triangles].mean(axis=1), charted(outline)) & ~on_outline[triangles].all(axis=1)
    return HalfMesh(vertices, triangles[wanted], rows)


def _triangulate(places: Floats, upper: list[int], lower: list[int]) -> Ints:
    """Delaunay triangles with the lips joined along one line, which is then cut open. Both lips end at the corner."""
    places = places.copy()
    places[upper] = (places[upper] + places[lower]) / 2
    used = np.delete(np.arange(len(places)), lower[:-1])
    triangles = used[Delaunay(places[used]).simplices]
    x, y = places[triangles].mean(axis=1).T
    below = y < np.interp(x, *places[upper].T)
    lowered = np.arange(len(places))
    lowered[upper] = lower
    triangles[below] = lowered[triangles[below]]
    return triangles


def _largest_part(mesh: Mesh) -> Mesh:
    edges = edges_of(mesh.triangles)[0]
    links = sparse.csr_matrix((np.ones(len(edges)), edges.T), (len(mesh.vertices),) * 2)
    parts = sparse.csgraph.connected_components(links, directed=False)[1]
    return crop(mesh.vertices, mesh.triangles[parts[mesh.triangles[:, 0]] == np.bincount(parts).argmax()], np.eye(4))[0]


def _along(knots: Floats, step: float) -> Floats:
    """Points `step` apart on a smooth curve through the knots."""
    lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(knots, axis=0), axis=1))])
    return PchipInterpolator(lengths, knots)(np.linspace(0, lengths[-1], round(lengths[-1] / step) + 1))


def _add_spaced(points: Floats, candidates: Floats, spacing: Floats) -> Floats:
    for candidate, least in zip(candidates, spacing, strict=True):
        if np.linalg.norm(points - candidate, axis=1).min() >= least:
            points = np.vstack([points, candidate])
    return points


def _projected(points: Floats) -> Floats:
    """The stereographic projection of directions from the middle of the head, which keeps angles."""
    offsets = points - CHART_CENTRE
    return offsets[:, :2] / (np.linalg.norm(offsets, axis=1) + offsets[:, 2])[:, None]


def _enclosed(places: Floats, polygon: Floats) -> Bools:
    """Whether places in the chart, which spans about -2 to 2, lie in a polygon."""
    image = Image.new("1", (4000, 4000))
    ImageDraw.Draw(image).polygon(((polygon + 2) * 1000).ravel().tolist(), fill=1)
    columns, rows = np.clip((places + 2) * 1000, 0, 3999).astype(int).T
    return np.asarray(image)[rows, columns]


def _flatten(sheet: Mesh, inside: Bools) -> Floats:
    """A harmonic chart (N, 2), which unfolds the overhang of the nose and the lips."""
    corners = sheet.vertices[sheet.triangles].astype(np.float64)
    after, before = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
    cotangents = (after * before).sum(axis=2) / (np.linalg.norm(np.cross(after, before), axis=2) + 1e-9)
    ends = np.roll(sheet.triangles, -1, axis=1).ravel(), np.roll(sheet.triangles, 1, axis=1).ravel()
    links = sparse.csr_matrix((cotangents.clip(-5, 20).ravel(), ends), (len(inside),) * 2)
    links = links + links.T
    links.data = links.data.clip(0.01)
    laplacian = (sparse.diags(links @ np.ones(len(inside)) + 1e-9) - links).tocsr()
    chart = _projected(sheet.vertices)
    for axis, free in enumerate((inside & (sheet.vertices[:, 0] > 0.5), inside)):
        chart[free, axis] = spsolve(laplacian[free][:, free].tocsc(), -laplacian[free][:, ~free] @ chart[~free, axis])
    return chart


def _spread(ground: Floats, spacing: Floats, fixed: Floats) -> Floats:
    """The fixed points, then more at the local spacing: farthest-point sampling, evened out by Lloyd's iteration."""
    points, gaps = list(fixed), KDTree(fixed).query(ground)[0] / spacing
    while len(points) < HALF_POINTS:
        points.append(ground[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(ground - points[-1], axis=1) / spacing)
    spread, mass = np.array(points), spacing**-4.0
    for _ in range(25):
        cells = sparse.csr_matrix(
            (mass, (KDTree(spread).query(ground)[1], np.arange(len(ground)))), (len(spread), len(ground))
        )
        spread[len(fixed) :] = (cells @ ground)[len(fixed) :] / (cells @ np.ones((len(ground), 1)))[len(fixed) :]
    return spread
