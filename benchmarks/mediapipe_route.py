"""Sparse landmarks from MediaPipe on one rendered view. `benchmarks.speed` runs this in MediaPipe's own environment.

It reads {path: pose} as JSON, and prints {path: [CPU seconds, the nose tip or null]}.
"""

import json
import sys
import time

import mediapipe
import numpy as np
import trimesh

SIZE, FIELD = 256, 260.0  # pixels and mm: the mesh network itself takes 192 pixels


def cast(mesh, places):
    """The triangle, ray and point of each hit, for places (n, 2) in the unit square with y downward."""
    origins = np.column_stack([(places - 0.5) * [FIELD, -FIELD], np.full(len(places), 80.0)])
    return mesh.ray.intersects_id(
        origins, np.tile([0, 0, -1.0], (len(places), 1)), multiple_hits=False, return_locations=True
    )


def route(path, pose, detector):
    mesh = trimesh.load(path, process=False, force="mesh", skip_materials=True).apply_transform(pose)
    triangles, rays, _ = cast(mesh, (np.indices((SIZE, SIZE))[::-1].reshape(2, -1).T + 0.5) / SIZE)
    image = np.zeros((SIZE * SIZE, 3), np.uint8)
    image[rays] = np.abs(mesh.face_normals[triangles] @ [0.1, 0.35, 0.93])[:, None] * [235, 190, 165]
    faces = detector.process(image.reshape(SIZE, SIZE, 3)).multi_face_landmarks
    if not faces:
        return None
    _, rays, points = cast(mesh, np.array([[mark.x, mark.y] for mark in faces[0].landmark]))
    return points[rays.tolist().index(4)].tolist()


if __name__ == "__main__":
    detector, answers = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True), {}
    for path, pose in json.load(sys.stdin).items():
        try:
            route(path, np.array(pose), detector)
        except (IndexError, ValueError):  # trimesh reads no face from a tab-separated OBJ
            continue
        start = time.process_time()
        tip = route(path, np.array(pose), detector)
        answers[path] = time.process_time() - start, tip
    print(json.dumps(answers))
