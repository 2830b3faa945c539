"""Files: reading beside trimesh, one scan in every format, very large scans, and exports. Times are CPU times.

python -m benchmarks.formats speed|agreement|large SCAN, where SCAN is a textured OBJ in mm.
python -m benchmarks.formats export SCAN. `large` runs on Linux only.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import fastlm
from fastlm.formats.export import DENSE_FORMATS, LANDMARK_FORMATS
from fastlm.store import write_results
from fastlm.surface.mesh import Mesh
from fastlm.surface.pose import move
from fastlm.surface.range_map import View, draw
from tests.reference import scan_files as files

WRITERS = files.COLORED | files.TEXTURED | files.BARE | files.CLOUDS
CAMERA = View(0, 0, (0, 0, 0), (480, 640), pixel=0.5)  # as in FRGC
SIZES = (200_000, 630_000, 2_000_000)
EXPORTED_SCANS = 500
MEASURE = """
import sys, time, fastlm
for path in sys.argv[1:]:  # the first loads the kernels
    start = time.process_time()
    result = fastlm.detect(path)
print(time.process_time() - start, *result.landmarks["prn"], open("/proc/self/status").read())
"""


def best_ms(call: Callable[[], object], repeats: int = 9) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def sample_of(scan: fastlm.Scan) -> files.Sample:
    """The scan with a vertex for each texture coordinate, as most formats need."""
    uv_map, image = scan.texture.uv_map, scan.texture.pixels(0)
    corners = np.stack([scan.triangles, uv_map.corners], axis=-1).reshape(-1, 2)
    pairs, firsts, rows = np.unique(corners, axis=0, return_index=True, return_inverse=True)
    colors = np.nan_to_num(scan.color_at(firsts // 3, np.eye(3)[firsts % 3])).round().astype(np.uint8)
    return files.Sample(scan.vertices[pairs[:, 0]], rows.reshape(-1, 3), colors, uv_map.uv[pairs[:, 1]], image)


def save(name: str, sample: files.Sample, folder: Path) -> Path:
    path = folder / name.replace(".", "_") / name
    path.parent.mkdir()
    WRITERS[name](sample, path)
    return path


def photograph(scan: fastlm.Scan, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A single-view scanner's points and image, from the top row down, in the frame that `pose` leads to."""
    owner = np.full(CAMERA.shape, -1, np.int32)
    depth = draw(Mesh.of(scan.vertices, scan.triangles), CAMERA, pose, owner)
    rows, columns = np.indices(CAMERA.shape)
    points, seen = move(np.linalg.inv(CAMERA.matrix), np.stack([columns, rows, depth], axis=-1)), np.isfinite(depth)
    corners = move(pose, scan.vertices)[scan.triangles[owner[seen]]]
    weights = trimesh.triangles.points_to_barycentric(corners, points[seen])
    image = np.zeros((*CAMERA.shape, 3), np.uint8)
    image[seen] = np.nan_to_num(scan.color_at(owner[seen], weights))
    return points[::-1], image[::-1]


def speed(source: Path, folder: Path) -> None:
    scan = fastlm.read_scan(source)
    sample = sample_of(scan)
    paths = [*sorted(source.parent.glob("*.obj")), *sorted(source.parent.glob("*.ply"))]
    paths += [save(name, sample, folder) for name in WRITERS]
    for name, write in files.GRIDS.items():
        write(*photograph(scan, np.eye(4)), folder / name)
        paths.append(folder / name)
    print(f"{'file':26}{'vertices':>9}{'fastlm ms':>10}{'trimesh ms':>11}{'ratio':>7}")
    for path in paths:
        count, read = len(fastlm.read_scan(path).vertices), partial(fastlm.read_scan, path)
        if path.suffix in (".vtk", ".vtp"):  # the work is another process's
            start = time.perf_counter()
            read()
            print(f"{path.name:26}{count:9}{1000 * (time.perf_counter() - start):10.1f} by the clock")
            continue
        # trimesh is spared what it can be: merging vertices, joining parts, and the textures of OBJ and PLY.
        load = partial(trimesh.load, path, process=False, skip_materials=path.suffix in (".obj", ".ply"))
        try:
            works = not load().is_empty
        except Exception:  # it has no common error
            works = False
        ours = best_ms(read)
        peer = f"{(theirs := best_ms(load)):11.1f}{theirs / ours:7.1f}" if works else "   not read"
        print(f"{path.name:26}{count:9}{ours:10.1f}{peer}")


def agreement(source: Path, folder: Path) -> None:
    scan = fastlm.read_scan(source)
    sample, original = sample_of(scan), fastlm.detect(scan)
    points = original.landmarks.points
    colored = fastlm.detect(fastlm.Scan(sample.vertices, sample.triangles, sample.colors)).landmarks.points

    def report(name: str, found: np.ndarray, expected: np.ndarray) -> None:
        distances = np.linalg.norm(found - expected, axis=1)
        print(f"{name:26} mean {distances.mean():.3f} mm, largest {distances.max():.3f} mm, of {len(distances)}")

    for name in WRITERS:
        found = fastlm.detect(save(name, sample, folder)).landmarks.points
        report(name, found, colored if name in files.COLORED else points)
    for name, write in files.GRIDS.items():
        write(*photograph(scan, original.pose), folder / name)
        result = fastlm.detect(folder / name)
        seen = [state == "seen" for state in result.visibility.values()]
        report(name, result.landmarks.points[seen], move(original.pose, points)[seen])


def subdivided(scan: fastlm.Scan, count: int) -> files.Sample:
    """The same surface with about this many vertices."""
    vertices, triangles = scan.vertices, scan.triangles
    while len(vertices) < 0.98 * count:
        split = np.arange(min(len(triangles), round((count - len(vertices)) / 1.5)))
        vertices, triangles = trimesh.remesh.subdivide(vertices, triangles, split)
    return files.Sample(vertices, triangles, np.full(vertices.shape, 180, np.uint8))


def large(source: Path, folder: Path) -> None:
    scan = fastlm.read_scan(source)
    tip = fastlm.detect(scan).landmarks["prn"]
    for count in SIZES:
        sample = subdivided(scan, count)
        for name in ("plain.obj", "little.ply", "binary.stl", "cloud.ply"):
            WRITERS[name](sample, folder / name)
            command = [sys.executable, "-c", MEASURE, source, folder / name]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            seconds, *found = map(float, output.split()[:4])
            peak = int(re.search(r"VmHWM:\s*(\d+)", output)[1]) / 1024
            size, moved = len(sample.vertices), np.linalg.norm(found - tip)
            pace = f"{seconds:6.2f} s, {seconds / size * 1e9:4.0f} ns a vertex"
            print(f"{name:11}{size:9} vertices {pace}, peak {peak:4.0f} MB, nose tip moved {moved:.2f} mm")


def export(source: Path, folder: Path) -> None:
    result = fastlm.detect(source)
    copies = {f"{row:04}.obj": replace(result, dense=result.dense + row) for row in range(EXPORTED_SCANS)}
    write_results(folder / "results.h5", copies)
    for dense, formats in ((False, LANDMARK_FORMATS), (True, DENSE_FORMATS)):
        for format in formats:
            path = folder / f"{format}-{dense}"
            call = partial(fastlm.export_results, folder / "results.h5", path, format=format, dense=dense)
            print(f"{'dense' if dense else 'landmarks':10}{format:13}{best_ms(call, 1) / len(copies):6.2f} ms a scan")


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (speed, agreement, large, export)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("scan", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trials[arguments.trial](arguments.scan, Path(scratch))
