"""The geometry kernels. Errors are mean relative errors against exact answers."""

import numpy as np
import pytest
from scipy.interpolate import griddata

import fastlm
from fastlm import geometry
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from tests.reference import bending
from tests.reference.meshes import sheet, sphere, torus

EXACT = {}  # distances by pygeodesic, which is slow, for each mesh by its number of vertices


def hills(side):
    return sheet(side, height=lambda x, y: 12 * np.sin(x / 14) * np.cos(y / 17), jitter=0.3)


def percent_off(found, exact):
    counted = (exact > 1e-5) & np.isfinite(exact)
    return 100 * np.mean(np.abs(np.abs(found[counted]) / exact[counted] - 1))


def marching(race, peer, notes, mesh, prepared, exact=None):
    source = len(mesh[0]) // 2
    if exact is None:
        solver = pytest.importorskip("pygeodesic.geodesic").PyGeodesicAlgorithmExact
        if len(mesh[0]) not in EXACT:
            EXACT[len(mesh[0])] = solver(*mesh).geodesicDistances(np.array([source]), None)[0]
        exact = EXACT[len(mesh[0])]
    prepare = peer.MeshFastMarchingDistanceSolver if peer else geometry.FastMarcher
    solver = (lambda ready=prepare(*mesh): ready) if prepared else lambda: prepare(*mesh)  # noqa: B008
    found = race(lambda: solver().march(source), potpourri3d=lambda: solver().compute_distance([[(source, [])]]))
    notes["Error, %"] = percent_off(found, exact)


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("surface", ["sphere", "hills"])
@pytest.mark.beside("potpourri3d", vertices=(2_500, 50_000))
def test_fast_marching(race, peer, notes, surface, vertices, prepared):
    if surface == "hills":
        return marching(race, peer, notes, hills(round(vertices**0.5)), prepared)
    points, _ = mesh = sphere(round(np.emath.logn(4, vertices / 10)), 50)
    marching(
        race, peer, notes, mesh, prepared, 50 * np.arccos(np.clip(points @ points[len(points) // 2] / 2500, -1, 1))
    )


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.beside("potpourri3d")
def test_fast_marching_on_a_scan(race, peer, notes, data, prepared):
    scan = fastlm.read_scan(data / "scans" / "cliniface.obj")  # pygeodesic crashes on a torn scan
    marching(race, peer, notes, (scan.vertices, scan.triangles), prepared)


@pytest.mark.beside("libigl", surface=("torus of 16,000", "hills of 50,000"))
@pytest.mark.parametrize("noise", [0, 0.1])
def test_curvature(race, peer, notes, surface, noise):
    vertices, triangles, round_axis = torus() if "torus" in surface else (*hills(224), None)
    vertices = vertices + np.random.default_rng(0).normal(0, noise, vertices.shape)
    found = race(
        lambda: geometry.curvature(vertices, triangles).mean,
        libigl=lambda: np.mean(peer.principal_curvature(vertices, triangles)[2:4], axis=0),
    )
    if round_axis is not None:
        notes["Error, %"] = percent_off(found, (1 / 12 + round_axis) / 2)


@pytest.mark.beside("SciPy", points=(16, 49))
def test_bending_energy(race, points):
    """500 pairs."""
    sources, targets = np.random.default_rng(0).normal(0, 10, (2, 500, points, 3))
    plain = lambda: list(map(bending.bending_energy, sources, targets))  # noqa: E731
    assert np.allclose(race(lambda: geometry.bending_energy(sources, targets), SciPy=plain), plain(), rtol=1e-9)


@pytest.fixture
def face(data):
    """(vertices, triangles, 32 landmarks) of a real scan of 35,000 vertices, seen from the front."""
    scan = fastlm.read_scan(data / "scans" / "menpo.ply")
    result = fastlm.detect(scan)
    marks = move(result.pose, result.landmarks.points)
    return move(result.pose, scan.vertices), scan.triangles, marks[np.argsort(np.hypot(*marks[:, :2].T))[:32]]


@pytest.mark.parametrize("regions", [1, 32])
@pytest.mark.beside("OpenCV", side=(29, 50))
def test_correlation(race, peer, face, regions, side):
    """Patches of 15 by 15. The feature model's regions have a side of 29."""
    wide, narrow = (np.nan_to_num(geometry.interpolate_grid(*face, size)[:regions]).astype("f4") for size in (side, 15))
    if peer:
        peer.setNumThreads(1)
    found = race(
        lambda: geometry.correlate(wide, narrow),
        OpenCV=lambda: [peer.matchTemplate(*pair, peer.TM_CCOEFF_NORMED) for pair in zip(wide, narrow, strict=True)],
    )
    assert np.median(np.abs(geometry.correlate(wide, narrow) - found)) < 1e-3


@pytest.mark.beside("SciPy", side=(15, 50))
def test_height_grids(race, face, side):
    """32 grids. SciPy takes only the points near each, which is faster than one call for all."""
    vertices, _, centres = face
    front, nodes = vertices[vertices[:, 2] > -70], np.stack(np.meshgrid(*[np.arange(side) - (side - 1) / 2] * 2), -1)

    def grid(centre):
        near = front[np.abs(front[:, :2] - centre).max(axis=1) < side / 2 + 3]
        return griddata(near[:, :2], near[:, 2], centre + nodes)

    found = race(lambda: geometry.interpolate_grid(*face, side), SciPy=lambda: list(map(grid, centres[:, :2])))
    assert np.nanmedian(np.abs(geometry.interpolate_grid(*face, side) - found)) < 0.1


@pytest.mark.beside("libigl", scan=("fidentis.obj", "turned_bust.ply"))
def test_closest_points(race, peer, notes, data, scan):
    """7,035 queries about a millimetre off the surface, with the set-up."""
    scan = fastlm.read_scan(data / "scans" / scan)
    dense, mesh, faces = fastlm.detect(scan).dense, Mesh.of(scan.vertices, scan.triangles), scan.triangles.astype("i8")
    queries = dense + np.random.default_rng(0).normal(0, 1, dense.shape)
    ours = lambda: SurfaceIndex(mesh).closest(queries, 1e4).points  # noqa: E731
    found = race(ours, libigl=lambda: peer.point_mesh_squared_distance(queries, scan.vertices, faces)[2])
    assert np.allclose(*np.linalg.norm([found - queries, ours() - queries], axis=2), atol=1e-3)
    notes["Vertices"] = len(scan.vertices)
