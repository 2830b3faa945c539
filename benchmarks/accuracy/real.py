"""Real scans."""

import csv
from importlib.util import find_spec

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

import fastlm
from benchmarks import real_scans
from benchmarks.accuracy import apart, percent, table
from benchmarks.real_scans import DATA
from fastlm.cohort import align
from fastlm.formats import as_scan
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import fit_pose, move
from tests.reference import device_files, scan_files


def labels(bench, run):
    errors, rows = real_scans.label_errors(DATA, model=bench.model, method=bench.method), []
    for name in (*real_scans.LABELS, "all"):
        distances, radii = np.array([value for (scan, _), value in errors.items() if name in (scan, "all")]).T
        rows.append((name, len(distances), distances.mean(), radii.mean(), percent(distances <= radii)))
    yield table("real-labels", "Scan | Labels | Mean error | Mean radius | Held, %", rows)


def invariance(bench, run):
    """How far the landmarks move under changes that should change nothing."""
    rows, marks = [], {}
    for seed, path in enumerate(real_scans.paths(DATA)):
        result, rng = bench.detect(scan := fastlm.read_scan(path)), np.random.default_rng(seed)
        points = marks[path.name] = result.landmarks.points * result.mm_per_unit
        vertices, shifts = scan.vertices * result.mm_per_unit, []
        for number in range(bench.count(20)):
            turn, shift = Rotation.random(random_state=rng).as_matrix(), rng.normal(0, 500, 3)
            unit, winding = (1, 10, 1000)[number % 3], (1, -1)[number % 2]
            moved = bench.detect(fastlm.Scan((vertices @ turn.T + shift) / unit, scan.triangles[:, ::winding]))
            shifts.append(apart((moved.landmarks.points * unit - shift) @ turn, points).mean())
        mirrored = bench.detect(fastlm.Scan(vertices * [-1, 1, 1], scan.triangles)).landmarks
        swapped = [mirrored[name[:-2] + {"_l": "_r", "_r": "_l"}.get(name[-2:], name[-2:])] for name in mirrored]
        others = np.array(swapped) * [-1, 1, 1], bench.detect(fastlm.Scan(vertices)).landmarks.points
        rows.append((path.name, result.status, np.mean(shifts), max(shifts), *apart(others, points).mean(axis=1)))
    yield table("real-invariance", "Scan | Status | Moved, mean | Moved, worst | Mirrored | As a point cloud", rows)
    gap = apart(marks["menpo.ply"], marks["menpo_coarse.obj"]).mean()
    yield table("real-resolutions", "Scan | Between its two resolutions", [("menpo", gap)])


def placement(bench, run):
    """The mean face's landmarks beside the mean of 41 people whom two raters landmarked."""
    people = list(csv.DictReader((DATA / "human_landmark_statistics.csv").read_text().splitlines()))
    theirs, barycentric = (
        np.array([[float(row[f"mean_{x}"]) for x in "xyz"] for row in people]),
        bench.model.landmark_set("farkas"),
    )
    ours = barycentric.on(bench.model.template.vertices)[[barycentric.names.index(row["landmark"]) for row in people]]
    gaps, spread = (
        apart(move(fit_pose(ours, theirs), ours), theirs),
        [float(row["between_people_rms"]) for row in people],
    )
    row = len(gaps), gaps.mean(), gaps.max(), people[gaps.argmax()]["landmark"], np.mean(spread)
    yield table("placement", "Landmarks | Mean distance | Largest | At | Between people", [row])


def formats(bench, run):
    """How far the landmarks of one scan move in every dialect. Range images count the seen ones."""
    original = bench.detect(scan := fastlm.read_scan(DATA / "scans" / "cliniface.obj"))

    def shifts(name):
        result = bench.detect(real_scans.save_as(scan, name, bench.folder / name, original.pose))
        if name in real_scans.WRITERS:
            return apart(result.landmarks, original.landmarks)
        seen = [state == "seen" for state in result.visibility.values()]
        return apart(result.landmarks, move(original.pose, original.landmarks.points))[seen]

    meshes = [name for name in real_scans.WRITERS if name not in scan_files.CLOUDS]
    kinds, rows = {"meshes": meshes, "point clouds": scan_files.CLOUDS, "range images": scan_files.GRIDS}, []
    for kind, names in kinds.items():
        moved = np.concatenate([shifts(name) for name in names])
        rows.append((kind, len(names), moved.mean(), moved.max()))
    yield table("formats", "Files | Dialects | Mean | Largest", rows)


def devices(bench, run):
    """The same, in the formats of phones and depth cameras, as other programs' libraries write them."""
    original, rows = bench.detect(scan := fastlm.read_scan(DATA / "scans" / "cliniface.obj")), []
    files = device_files.WRITERS.items()
    cases = [(name, by, real_scans.save_as(scan, name, bench.folder / name, original.pose)) for name, (_, by) in files]
    shuffled = bench.rng("devices", 0).permutation(scan.triangles)
    cases.append(("no file: triangles in another order", None, fastlm.Scan(scan.vertices, shuffled)))
    cases.append(("no file: vertices alone", None, fastlm.Scan(scan.vertices)))
    for name, library, source in cases:
        read = as_scan(source)
        moved = apart(bench.detect(read).landmarks, original.landmarks)
        error = cKDTree(scan.vertices).query(read.vertices)[0].max()
        rows.append((name, library, error, moved.mean(), moved.max()))
    yield table("devices", "File | Written by | Vertices, largest | Landmarks, mean | Landmarks, largest", rows)


def by_meshmonk(bench, path):
    import meshmonk

    return meshmonk.pyramid_register(**real_scans.clicked(path)[0], rigid_params={"use_scaling": True}).aligned_vertices


def template(bench, run):
    """Results in MeshMonk's template, beside MeshMonk's own."""
    if not find_spec("meshmonk"):
        return print("Skipped: no MeshMonk; see benchmarks/requirements.txt")
    mesh = fastlm.read_scan(real_scans.TEMPLATE)
    model, centre = bench.model.with_template(mesh), apart(mesh.vertices, bench.detect(mesh).landmarks["prn"]) < 50
    paths = [path for path in real_scans.paths(DATA) if path.name != "menpo_coarse.obj"][: bench.count(8, 3)]
    registered, rows = np.array(run(by_meshmonk, paths)), []
    for row, (path, theirs) in enumerate(zip(paths, registered, strict=True)):
        # A lab's earlier results show where MeshMonk's vertices come to rest, which its bare template does not.
        rested = model.with_template(fastlm.Scan(align(np.delete(registered, row, 0)).mean, mesh.triangles))
        result = bench.detect(path, model=model)
        ours, tuned = move(result.pose, result.dense), move(result.pose, bench.detect(path, model=rested).dense)
        across, along = (
            apart(SurfaceIndex(Mesh.of(ours, mesh.triangles)).closest(theirs, 50), theirs),
            apart(ours, theirs),
        )
        rows.append((along.mean(), along[centre].mean(), np.median(across), apart(tuned, theirs).mean()))
    names = "Like vertices", "Within 50 mm of the nose tip", "Surfaces, median", "With the others' mean as the template"
    own = "The template from itself", apart(bench.detect(mesh, model=model).dense, mesh.vertices).mean(), None, None
    rows = zip(names, np.mean(rows, axis=0), np.min(rows, axis=0), np.max(rows, axis=0), strict=True)
    yield table("meshmonk-template", "Distance | Mean of the scans | Least | Most", [*rows, own])


PARTS = labels, invariance, placement, formats, devices, template
