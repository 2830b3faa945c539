"""fastlm beside its peers, on one thread: `python -m benchmarks.speed DATA [TABLE...] [--mediapipe PYTHON]`.

DATA is the folder of third-party data. Times are CPU times. The peers are in benchmarks/requirements.txt.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import trimesh
from threadpoolctl import threadpool_limits

import fastlm
from benchmarks import real_scans
from benchmarks.tables import table, timed
from fastlm.batch.threads import SINGLE_THREADED
from fastlm.finding import find_face
from fastlm.fitting.basis import basis_of
from fastlm.fitting.guided import fit_guided
from fastlm.fitting.settling import settle
from fastlm.locating import locate
from fastlm.simulation import simulate
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.mesh import Mesh
from fastlm.surface.pose import fit_pose, move

CLICKS = ("en_l", "en_r", "prn", "ch_l", "ch_r")
MIDDLING = "meshmonk_face.obj"  # 26,000 vertices


def clicked(data, path):
    """MeshMonk's template, placed on the scan by five of our landmarks, and the scan in mm; and those five twice."""
    template, scan = fastlm.read_scan(data / "templates" / "meshmonk_template.obj"), fastlm.read_scan(path)
    on_template, result = fastlm.detect(template), fastlm.detect(scan)
    starts = np.array([on_template.landmarks[name] for name in CLICKS])
    ends = move(result.pose, np.array([result.landmarks[name] for name in CLICKS]))
    pose = fit_pose(starts, ends)
    floating = trimesh.Trimesh(move(pose, template.vertices), template.triangles, process=False)
    return (
        floating,
        trimesh.Trimesh(move(result.pose, scan.vertices), scan.triangles, process=False),
        move(pose, starts),
        ends,
    )


@cache
def meshmonk_seconds(data, path):
    import meshmonk

    floating, target, *_ = clicked(data, path)
    return timed(lambda: meshmonk.pyramid_register(floating=floating, target=target, rigid_params={}))[0]


def whole(arguments):
    """File to result, warm. The peers are given the pose, and MeshMonk's reading is not timed."""
    paths, rows = real_scans.paths(arguments.data), []
    results = {path: fastlm.detect(path) for path in paths}
    sparse = {}
    if arguments.mediapipe:
        poses = json.dumps({str(path): result.pose.tolist() for path, result in results.items()})
        script = Path(__file__).with_name("mediapipe_route.py")
        sparse = json.loads(
            subprocess.run(
                [arguments.mediapipe, script],
                input=poses,
                capture_output=True,
                text=True,
                check=True,
                env=os.environ | SINGLE_THREADED,
            ).stdout
        )
    for path in paths:
        theirs = meshmonk_seconds(arguments.data, path)
        ours = timed(partial(fastlm.detect, path), 9)[0]
        rows.append((path.name, len(fastlm.read_scan(path).vertices), ours, theirs, sparse.get(str(path), [np.nan])[0]))
    ours, theirs, pipe = np.array([row[2:] for row in rows]).T
    table(
        ("Scan", "Vertices", "fastlm, ms", "MeshMonk, s", "Ratio", "MediaPipe, ms"),
        [(name, f"{count:,}", f"{a * 1e3:.1f}", b, f"{b / a:.0f}", f"{c * 1e3:.0f}") for name, count, a, b, c in rows],
    )
    print(f"\nSummed: {theirs.sum() / ours.sum():.0f} times MeshMonk")
    if sparse:
        tips = [tip for _, tip in sparse.values() if tip and np.linalg.norm(tip) < 15]
        ratio = np.nansum(pipe) / ours[~np.isnan(pipe)].sum()
        print(f"{ratio:.1f} times MediaPipe on the {len(sparse)} scans that it read; it found the nose on {len(tips)}")


def amberg(arguments):
    """trimesh's non-rigid ICP with its default steps and five clicks, on the smallest scan."""
    path = arguments.data / "scans" / "fidentis.obj"
    floating, target, starts, ends = clicked(arguments.data, path)
    rows = floating.kdtree.query(starts)[1]
    theirs = timed(lambda: trimesh.registration.nricp_amberg(floating, target, rows, ends))[0]
    ours = timed(partial(fastlm.detect, path), 9)[0]
    table(("fastlm, ms", "nricp_amberg, s", "Ratio"), [(f"{ours * 1e3:.1f}", theirs, f"{theirs / ours:.0f}")])


def process(arguments):
    """A whole `fastlm detect` process on one scan, first with an empty cache of compiled kernels."""
    path, seconds = arguments.data / "scans" / MIDDLING, []
    with tempfile.TemporaryDirectory() as folder:
        for run in range(6):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [sys.executable, "-m", "fastlm", "detect", path, "-o", f"{folder}/{run}.h5"]
            subprocess.run(command, check=True, capture_output=True, env=os.environ | {"NUMBA_CACHE_DIR": folder})
            seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    warm, theirs = float(np.median(seconds[1:])), meshmonk_seconds(arguments.data, path)
    table(
        ("First run, s", "Later runs, s", "MeshMonk's registration, s", "Share"),
        [(seconds[0], warm, theirs, warm / theirs)],
    )


def closest(arguments):
    """Closest points for 7,035 queries about a millimetre off the surface, with the set-up."""
    import igl

    rows = []
    for name in ("fidentis.obj", MIDDLING, "turned_bust.ply"):
        scan = fastlm.read_scan(arguments.data / "scans" / name)
        dense, mesh = fastlm.detect(scan).dense, Mesh.of(scan.vertices, scan.triangles)
        queries, faces = dense + np.random.default_rng(0).normal(0, 1, dense.shape), scan.triangles.astype(np.int64)
        ours, found = timed(lambda mesh=mesh, queries=queries: SurfaceIndex(mesh).closest(queries, 1e4), 7)
        theirs, answer = timed(partial(igl.point_mesh_squared_distance, queries, scan.vertices, faces), 7)
        difference = np.abs(np.linalg.norm(found.points - queries, axis=1) - np.sqrt(answer[0])).max()
        rows.append((f"{len(scan.vertices):,}", ours * 1e3, theirs * 1e3, theirs / ours, f"{difference:.0e}"))
    table(("Vertices", "fastlm, ms", "libigl, ms", "Ratio", "Largest difference, mm"), rows)


def stages(arguments):
    """Milliseconds in each stage, on simulated heads in binary PLY files."""
    model = fastlm.load_model()
    area = len(simulate(model, 0, resolution=2).scan.vertices) * 4
    with tempfile.TemporaryDirectory() as folder:
        columns = [_stages(model, Path(folder, "scan.ply"), (area / count) ** 0.5) for count in (1e4, 5e4, 5e5)]
    table(
        ("Vertices", *(heading for heading, _ in columns)),
        [(name, *(f"{1e3 * times[name]:.1f}" for _, times in columns)) for name in columns[0][1]],
    )


def _stages(model, path, resolution):
    fastlm.write_scan(simulate(model, 0, resolution=resolution).scan, path)
    basis, times = basis_of(model), {}
    whole = timed(lambda: fastlm.detect(path), 9)[0]
    times["Read"], scan = timed(lambda: fastlm.read_scan(path).rounded(), 9)
    times["Find the face"], found = timed(lambda: find_face(scan, model.finder), 9)
    times["Locate the guides"], (face, guides) = timed(lambda: locate(found, basis, model.locator), 9)
    times["Index the triangles"], index = timed(lambda: SurfaceIndex(face.mesh), 9)
    times["Fit the shape model"], guided = timed(lambda: fit_guided(index, basis, guides), 9)
    times["Settle on the scan"] = timed(lambda: settle(index, basis, guided.points, guided.covered), 9)[0]
    return f"{len(scan.vertices):,}", times | {"The rest": whole - sum(times.values()), "All": whole}


def kernels(arguments):
    """The kernels and readers that have benchmarks of their own."""
    scans = arguments.data / "scans"
    with tempfile.TemporaryDirectory() as folder:
        for words in (
            ["benchmarks.geometry_peers", scans / "cliniface.obj"],  # pygeodesic crashes on a torn scan
            ["benchmarks.sfam_peers", arguments.data, folder, "correlation", "grids"],
            ["benchmarks.formats", "speed", scans / "menpo_coarse.obj"],
        ):
            subprocess.run([sys.executable, "-m", *words], check=True, env=os.environ | SINGLE_THREADED)


TABLES = {function.__name__: function for function in (whole, amberg, process, closest, stages, kernels)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument(
        "--mediapipe", metavar="PYTHON", help="a Python with mediapipe==0.10.21, trimesh, embreex and rtree"
    )
    arguments = parser.parse_args()
    fastlm.detect(simulate(fastlm.load_model(), 0).scan)  # loads the libraries whose threads are then limited
    with threadpool_limits(1):
        for name in arguments.tables or TABLES:
            print(f"\n## {TABLES[name].__doc__}", flush=True)
            TABLES[name](arguments)


if __name__ == "__main__":
    main()
