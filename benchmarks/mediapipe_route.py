"""Sparse landmarks from MediaPipe on one rendered view. This runs in MediaPipe's own environment."""

import mediapipe
import numpy as np
import trimesh

SIZE, FIELD = 256, 260.0  # pixels and mm: the mesh network itself takes 192 pixels
DETECTOR = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True)


def cast(mesh, places):
    """The triangle, ray and point of each hit, for places (n, 2) in the unit square with y downward."""
    origins = np.column_stack([(places - 0.5) * [FIELD, -FIELD], np.full(len(places), 80.0)])
    directions = np.tile([0, 0, -1.0], (len(places), 1))
    return mesh.ray.intersects_id(origins, directions, multiple_hits=False, return_locations=True)


def route(path, pose):
    mesh = trimesh.load(path, process=False, force="mesh", skip_materials=True).apply_transform(pose)
    triangles, rays, _ = cast(mesh, (np.indices((SIZE, SIZE))[::-1].reshape(2, -1).T + 0.5) / SIZE)
    image = np.zeros((SIZE * SIZE, 3), np.uint8)
    image[rays] = np.abs(mesh.face_normals[triangles] @ [0.1, 0.35, 0.93])[:, None] * [235, 190, 165]
    if faces := DETECTOR.process(image.reshape(SIZE, SIZE, 3)).multi_face_landmarks:
        cast(mesh, np.array([[mark.x, mark.y] for mark in faces[0].landmark]))
