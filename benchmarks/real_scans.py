"""The real scans of the third-party data folder, and what the benchmarks make of them."""

import os
from pathlib import Path

import numpy as np
import trimesh

import fastlm
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import View, draw
from fastlm.geometry.transforms import fit_pose, move
from fastlm_kernels.normals import vertex_normals
from tests.reference import device_files, scan_files

DATA = Path(os.environ.get("FASTLM_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
TEMPLATE = DATA / "templates" / "meshmonk_template.obj"
LABELS = {"menpo.ply": "menpo.csv", "infinite.obj": "infinite.csv", "meshmonk_bust.obj": "meshmonk_bust.csv"}
DOUBTFUL = {("infinite.obj", "ex_l")}
CLICKS = ("en_l", "en_r", "prn", "ch_l", "ch_r")  # what MeshMonk's users click; fastlm's stand in for them
WRITERS = scan_files.COLORED | scan_files.TEXTURED | scan_files.BARE | scan_files.CLOUDS
DEVICES = {name: save for name, (save, _) in device_files.WRITERS.items()}
CAMERA = View(0, 0, (0, 0, 0), (480, 640), pixel=0.5)  # as in FRGC


def paths(data):
    return [path for path in sorted((data / "scans").glob("*")) if path.suffix in (".obj", ".ply")]


def mannequin_frames(data):
    """Each frame of a phone's depth camera as a raw cloud, in mm."""
    with np.load(data / "scans" / "mannequin_frames.npz") as file:
        depths, centre, focal = file["depth"] * file["mm_per_step"], file["centre"], file["focal"]
    return [
        np.c_[(np.argwhere(z)[:, ::-1] - centre) / focal, np.ones(np.count_nonzero(z))] * z[z > 0, None] for z in depths
    ]


def label_errors(data, labels=LABELS, doubtful=DOUBTFUL, **options):
    """(scan, landmark) -> (mm from the published label, the uncertainty radius)."""
    errors = {}
    for name, file in labels.items():
        result = fastlm.detect(data / "scans" / name, **options)
        for mark, point in fastlm.read_landmarks(data / "scans" / file).items():
            if (name, mark) not in doubtful and mark in result.landmarks:
                distance = np.linalg.norm(result.landmarks[mark] - point) * result.mm_per_unit
                errors[name, mark] = distance, result.uncertainty[mark]
    return errors


def clicked(path):
    """What a registration needs: MeshMonk's template, placed by five clicks, and the scan in mm, facing outward."""
    template, scan = fastlm.read_scan(TEMPLATE), fastlm.read_scan(path)
    marks, result = fastlm.detect(template).landmarks, fastlm.detect(scan)
    starts, ends = (np.array([one[name] for name in CLICKS]) for one in (marks, result.landmarks))
    ends, target = move(result.pose, ends), Mesh.of(move(result.pose, scan.vertices), scan.triangles)
    nose = np.linalg.norm(target.vertices - ends[CLICKS.index("prn")], axis=1) < 15
    winding = 1 if vertex_normals(target.vertices, target.triangles)[nose, 2].mean() > 0 else -1
    floating = trimesh.Trimesh(move(fit_pose(starts, ends), template.vertices), template.triangles, process=False)
    meshes = {
        "floating": floating,
        "target": trimesh.Trimesh(target.vertices, scan.triangles[:, ::winding], process=False),
    }
    return meshes, move(fit_pose(starts, ends), starts), ends


def save_as(scan, name, folder, pose):
    """Write a textured scan in the dialect that `name` stands for. A range image is taken in the frame of `pose`."""
    folder.mkdir(exist_ok=True)
    if name in WRITERS | DEVICES:  # most formats need a vertex for each texture coordinate
        uv_map, image = scan.texture.uv_map, scan.texture.pixels(0)
        corners = np.stack([scan.triangles, uv_map.corners], axis=-1).reshape(-1, 2)
        pairs, firsts, rows = np.unique(corners, axis=0, return_index=True, return_inverse=True)
        colors = np.nan_to_num(scan.color_at(firsts // 3, np.eye(3)[firsts % 3])).round().astype(np.uint8)
        sample = scan_files.Sample(
            scan.vertices[pairs[:, 0]], rows.reshape(-1, 3), colors, uv_map.uv[pairs[:, 1]], image
        )
        (WRITERS | DEVICES)[name](sample, folder / name)
        return folder / name
    owner, image = np.full(CAMERA.shape, -1, np.int32), np.zeros((*CAMERA.shape, 3), np.uint8)
    depth, (rows, columns) = draw(Mesh.of(scan.vertices, scan.triangles), CAMERA, pose, owner), np.indices(CAMERA.shape)
    points, seen = move(np.linalg.inv(CAMERA.matrix), np.stack([columns, rows, depth], axis=-1)), np.isfinite(depth)
    corners = move(pose, scan.vertices)[scan.triangles[owner[seen]]]
    weights = trimesh.triangles.points_to_barycentric(corners, points[seen])
    image[seen] = np.nan_to_num(scan.color_at(owner[seen], weights))
    scan_files.GRIDS[name](points[::-1], image[::-1], folder / name)
    return folder / name
