"""Results in MeshMonk's template, beside MeshMonk's own on the same real scans.

python benchmarks/own_template.py DATA. It needs the package `meshmonk`.
"""

import sys
from pathlib import Path

import meshmonk
import numpy as np
import trimesh

import fastlm
from fastlm.cohort import align
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.mesh import Mesh
from fastlm.surface.pose import fit_pose, move
from fastlm_kernels.normals import vertex_normals

SCANS = (
    "cliniface.obj",
    "fidentis.obj",
    "infinite.obj",
    "menpo.ply",
    "meshmonk_bust.obj",
    "meshmonk_face.obj",
    "smile.ply",
    "turned_bust.ply",
)
CLICKS = ("en_r", "en_l", "prn", "ch_r", "ch_l")  # what MeshMonk's users click; fastlm's stand in for them
CENTRE_MM = 50  # from the nose tip: nose, eyes and mouth


def by_meshmonk(template, template_marks, scan, result):
    """MeshMonk gets what it needs: millimetres, outward normals and a starting pose."""
    target = Mesh.of(move(result.pose, scan.vertices), scan.triangles)
    marks = move(result.pose, np.array([result.landmarks[name] for name in CLICKS]))
    around_nose = np.linalg.norm(target.vertices - marks[2], axis=1) < 15
    outward = vertex_normals(target.vertices, target.triangles)[around_nose, 2].mean() > 0
    start = move(fit_pose(np.array([template_marks[name] for name in CLICKS]), marks), template.vertices)
    return meshmonk.pyramid_register(
        floating=trimesh.Trimesh(start, template.triangles, process=False),
        target=trimesh.Trimesh(target.vertices, target.triangles[:, :: 1 if outward else -1], process=False),
        rigid_params={"use_scaling": True},
    ).aligned_vertices


def main(data):
    template = fastlm.read_scan(data / "templates" / "meshmonk_template.obj")
    model, marks = fastlm.load_model().with_template(template), fastlm.detect(template).landmarks
    centre = np.linalg.norm(template.vertices - marks["prn"], axis=1) < CENTRE_MM
    again = fastlm.detect(template, model=model)
    assert np.array_equal(again.triangles, template.triangles)
    error = np.linalg.norm(again.dense - template.vertices, axis=1).mean()
    print(f"{len(again.dense)} vertices; on the template itself, each lies {error:.2f} mm from its own row")
    scans = {name: fastlm.read_scan(data / "scans" / name) for name in SCANS}
    results = {name: fastlm.detect(scan, model=model) for name, scan in scans.items()}
    theirs = {name: by_meshmonk(template, marks, scans[name], results[name]) for name in SCANS}
    print("mm: mean over all vertices; over the centre; median between the surfaces; mean with the others' mean face")
    rows = []
    for name, result in results.items():
        ours = move(result.pose, result.dense)
        apart = np.linalg.norm(ours - theirs[name], axis=1)
        across = SurfaceIndex(Mesh.of(ours, template.triangles)).closest(theirs[name], 50).points - theirs[name]
        # A lab's earlier results show where MeshMonk's vertices come to rest, which its bare template does not.
        mean = align(np.array([points for other, points in theirs.items() if other != name])).mean
        tuned = fastlm.detect(scans[name], model=model.with_template(fastlm.Scan(mean, template.triangles)))
        closer = np.linalg.norm(move(result.pose, tuned.dense) - theirs[name], axis=1)
        rows.append((apart.mean(), apart[centre].mean(), np.median(np.linalg.norm(across, axis=1)), closer.mean()))
        print(f"{name:20}", *(f"{value:6.2f}" for value in rows[-1]))
    print(f"{'mean':20}", *(f"{value:6.2f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
