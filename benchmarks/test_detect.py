"""One scan in a warm process: reading it, and from the file to the result."""

import time
from functools import cache

import numpy as np
import pytest
import trimesh

import fastlm
from benchmarks import real_scans
from benchmarks.accuracy.zhao import equation_8, nelder_mead
from benchmarks.timing import Guest
from fastlm.detection.basis import basis_of
from fastlm.detection.pipeline import fit_face
from fastlm.detection.pose.face import find_face
from fastlm.detection.quality.occlusion import occlusion_class
from fastlm.detection.registration.constrained import fit_constrained, no_skin
from fastlm.detection.registration.projection import project
from fastlm.detection.regression.cascade import regress_landmarks
from fastlm.geometry.closest import SurfaceIndex
from fastlm.simulation import simulate
from tests.reference import scan_files

REAL = [path.name for path in real_scans.paths(real_scans.DATA)]
DIALECTS = [*real_scans.WRITERS, *scan_files.GRIDS, *real_scans.DEVICES]
OUTSIDE = (".vt", ".usd", ".drc", "draco")  # these files are read by a process that lives on
WALL = pytest.mark.benchmark(timer=time.perf_counter)
STAGES = "read", "pose", "landmarks", "index", "shape model", "projection", "occlusion class", "all"


@cache
def head(vertices):
    """A simulated scan with about so many vertices."""
    model = fastlm.load_model()
    return simulate(
        model, 0, resolution=2 * (len(simulate(model, 0, resolution=2).scan.vertices) / vertices) ** 0.5
    ).scan


def reading(race, who, path):
    def by_trimesh():  # spared what it can be: merging vertices, joining parts, and the textures of OBJ and PLY
        return trimesh.load(path, process=False, skip_materials=path.suffix in (".obj", ".ply"))

    try:
        assert who != "trimesh" or not by_trimesh().is_empty
    except Exception:  # it has no common error
        pytest.skip("trimesh cannot read this file")
    race(lambda: fastlm.read_scan(path), 3, trimesh=by_trimesh)


@pytest.mark.parametrize(
    "file", [pytest.param(name, marks=WALL if any(part in name for part in OUTSIDE) else ()) for name in DIALECTS]
)
@pytest.mark.beside("trimesh")
def test_readers(race, who, data, saved, file):
    """A scan of 24,000 vertices in every dialect. The times of VTK's, USD's and Draco's are wall times."""
    scan = fastlm.read_scan(data / "scans" / "cliniface.obj")
    reading(race, who, saved(("dialect", file), lambda folder: real_scans.save_as(scan, file, folder, np.eye(4))))


@pytest.mark.parametrize("scan", REAL)
@pytest.mark.beside("trimesh")
def test_reading_real_scans(race, who, data, scan):
    reading(race, who, data / "scans" / scan)


@pytest.mark.parametrize("scan", REAL)
@pytest.mark.beside("MeshMonk", "MediaPipe", "baseline")
def test_real_scans(race, who, peer, notes, data, scan):
    """The peers are given the pose, and MeshMonk's reading is not timed."""
    path = data / "scans" / scan
    if who == "MediaPipe" and scan == "cliniface.obj":
        pytest.skip("trimesh reads no face from a tab-separated OBJ")
    meshes, notes["Vertices"] = real_scans.clicked(path)[0], len(fastlm.read_scan(path).vertices)
    race(
        Guest("fastlm:detect", path),
        rounds=1 if peer else 3 if who == "MediaPipe" else 15,
        MeshMonk=lambda: peer.pyramid_register(**meshes, rigid_params={}),
        MediaPipe=Guest("mediapipe_route:route", path, fastlm.detect(path).pose.tolist()),
    )


@pytest.mark.beside("trimesh")
def test_nonrigid_icp(race, peer, data):
    """Amberg's method with its default steps and five clicks, on the smallest scan."""
    meshes, starts, ends = real_scans.clicked(path := data / "scans" / "fidentis.obj")
    theirs = lambda: peer.registration.nricp_amberg(*meshes.values(), meshes["floating"].kdtree.query(starts)[1], ends)  # noqa: E731
    race(lambda: fastlm.detect(path), rounds=1 if peer else 15, trimesh=theirs)


@pytest.mark.parametrize("file", ["plain.obj", "little.ply", "binary.stl", "cloud.ply"])
@pytest.mark.parametrize("vertices", [10_000, 80_000, 2_000_000], ids=["small", "large", "huge"])
@pytest.mark.beside("baseline")
def test_scan_sizes(race, saved, vertices, file):
    def save(folder):
        scan = head(min(vertices, 125_000))  # larger scans are subdivided, which is quicker than to simulate them
        mesh = scan.vertices, scan.triangles
        while 2 * len(mesh[0]) < vertices:
            mesh = trimesh.remesh.subdivide(*mesh)
        real_scans.WRITERS[file](scan_files.Sample(*mesh, np.full(mesh[0].shape, 180, np.uint8)), folder / file)
        return folder / file

    race(Guest("fastlm:detect", saved((vertices, file), save)), rounds=9 if vertices < 10**6 else 1)


@pytest.mark.parametrize("method", fastlm.load_model().methods)
@pytest.mark.beside(vertices=(10_000, 80_000))
def test_methods(race, vertices, method):
    assert race(lambda: fastlm.detect(head(vertices), method=method)).dense.size


@WALL
@pytest.mark.beside("one thread")
def test_threads(race, data):
    """Wall times of the real scans, four times over, on two of the caller's threads."""
    one, two = (Guest("timing:on_threads", "fastlm:detect", 4 * real_scans.paths(data), count) for count in (1, 2))
    race(two, rounds=5, **{"one thread": one})


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("vertices", [10_000, 50_000, 500_000], ids=["small", "large", "huge"])
@pytest.mark.beside()
def test_stages(race, saved, vertices, stage):
    path = saved(vertices, lambda folder: fastlm.write_scan(head(vertices), folder / "scan.ply") or folder / "scan.ply")
    model, scan = fastlm.load_model(), fastlm.read_scan(path).rounded()
    basis, found = basis_of(model), find_face(scan, model.pose_estimator)
    (face, constraints), fit = regress_landmarks(found, basis, model.regressor), fit_face(found, model)
    _, guided = fit_constrained(index := SurfaceIndex(face.mesh), basis, constraints, model.regressor)
    calls = (
        lambda: fastlm.read_scan(path).rounded(),
        lambda: find_face(scan, model.pose_estimator),
        lambda: regress_landmarks(found, basis, model.regressor),
        lambda: SurfaceIndex(face.mesh),
        lambda: fit_constrained(index, basis, constraints, model.regressor),
        lambda: project(index, basis, guided, no_skin(basis, constraints).max(axis=0)),
        lambda: occlusion_class(fit, model),
        lambda: fastlm.detect(path),
    )
    race(calls[STAGES.index(stage)])


@pytest.mark.beside("SciPy")
def test_optimiser(race):
    """The maximum of Zhao's equation 8, beside Nelder and Mead's method."""
    function, start = equation_8(head(10_000), fastlm.load_model())
    race(lambda: function.maximise(start), SciPy=lambda: nelder_mead(function, start))
