"""Colour for a simulated scan: skin of any tone, lips, brows, eyes, beards and lighting. Lengths are working mm."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from pykdtree.kdtree import KDTree

from fastlm.core.scan import Scan
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.simulation.capture import Simulated
from fastlm.simulation.solids import lumps
from fastlm_kernels.arrays import Floats
from fastlm_kernels.normals import vertex_normals

PIXEL = 0.5
CORNER, SIZE = np.array([-90, -110]), (360, 460)  # of the canvas, which is seen from the front
# RGB, from the lightest skin to the darkest.
TONES = np.array([[244, 212, 192], [224, 178, 146], [190, 140, 104], [140, 94, 66], [92, 60, 44], [56, 38, 30]])
HAIRS = np.array([[22, 18, 16], [30, 22, 18], [70, 46, 30], [128, 72, 38], [186, 152, 100], [190, 188, 184]])
IRISES = np.array([[38, 24, 16], [52, 32, 20], [96, 64, 34], [84, 108, 80], [96, 126, 156]])
ON_THE_FACE = 3.5  # a vertex further from every dense point is hair, cloth or an occluder


def paint(simulated: Simulated, rng: np.random.Generator, *, tone: float | None = None) -> Simulated:
    """The same scan with vertex colours. `tone` runs from 0, the lightest skin, to 1. It needs the shipped names."""
    scan, pose = simulated.scan, simulated.pose
    points = move(pose, scan.vertices)
    marks = dict(zip(simulated.landmarks.names, move(pose, simulated.landmarks.points), strict=True))
    position = (rng.random() if tone is None else tone) * (len(TONES) - 1)
    skin = np.array([np.interp(position, range(len(TONES)), channel) for channel in TONES.T]) * rng.normal(1, 0.02, 3)
    hair = np.minimum(HAIRS[rng.integers(len(HAIRS))], 1.2 * skin)
    column, row = np.clip((points[:, :2] - CORNER) / PIXEL, 0, np.subtract(SIZE, 1)).astype(int).T
    colors = _face(marks, skin, hair, rng)[row, column]
    # The bound keeps the search short, and leaves an infinite distance beyond it.
    away = KDTree(move(pose, simulated.dense)).query(points, distance_upper_bound=ON_THE_FACE)[0] > ON_THE_FACE
    _, y, z = points.T
    colors[away] = skin
    colors[away & (y < marks["me"][1] - 30)] = rng.uniform(20, 230, 3)
    colors[away & ((y > marks["sci_l"][1]) | ((y > marks["t_l"][1] + 25) & (z < marks["zy_l"][2])))] = hair
    if rng.random() < 0.4:  # otherwise what covers the face has the colour of its skin, as a hand does
        colors[away & (z > marks["mb_l"][2]) & (y > marks["me"][1]) & (y < marks["m"][1])] = rng.uniform(20, 230, 3)
    colors[away & (np.abs(points - marks["sto"] + [0, 0, 20]) < [26, 16, 19]).all(axis=1)] = [52, 24, 24]
    colors *= _light(Mesh.of(points, np.asarray(scan.triangles)), rng)[:, None]
    colors += rng.normal(0, rng.uniform(0.5, 3), (len(colors), 1))
    return replace(
        simulated, scan=Scan(scan.vertices, scan.triangles, np.clip(colors, 0, 255).astype(np.uint8), name=scan.name)
    )


def _face(marks: dict[str, Floats], skin: Floats, hair: Floats, rng: np.random.Generator) -> Floats:
    """The unlit face (rows, columns, 3), with rows running upward."""
    canvas = Image.new("RGB", SIZE, tuple(skin.astype(int)))

    def fill(outline: list[Floats] | Floats, color: Floats, opacity: float = 1.0, blur: float = 0.5) -> None:
        corners = (np.array(outline)[:, :2] - CORNER) / PIXEL
        margin = 3 * blur / PIXEL
        low, high = (corners.min(axis=0) - margin).astype(int), (corners.max(axis=0) + margin).astype(int) + 1
        mask = Image.new("L", tuple(high - low))
        ImageDraw.Draw(mask).polygon((corners - low).ravel().tolist(), fill=int(255 * opacity))
        shade = tuple(np.clip(color, 0, 255).astype(int))
        canvas.paste(shade, (*low, *high), mask.filter(ImageFilter.GaussianBlur(blur / PIXEL)))

    def chain(names: str) -> Floats:
        return np.array([marks[name] for name in names.split()])

    def disc(centre: Floats, across: float, up: float) -> Floats:
        angles = np.linspace(0, 2 * np.pi, 16)
        return centre[:2] + np.column_stack([across * np.cos(angles), up * np.sin(angles)])

    if rng.random() < 0.3:  # from stubble to a full beard
        jaw = chain("sn sbal_l nl_l go_l mb_l mt_l me mt_r mb_r go_r nl_r sbal_r")
        fill(jaw, hair, rng.uniform(0.15, 0.9), 2.5)
    lips = skin * rng.uniform([0.8, 0.55, 0.6], [1.0, 0.85, 0.9]) if rng.random() < 0.9 else np.array([160, 30, 45])
    fill(chain("ch_r vs_r cph_r ls cph_l vs_l ch_l vi_l li vi_r"), lips, blur=rng.uniform(0.4, 1.2))
    slit = chain("ch_r stsl_r sts stsl_l ch_l stil_l sti stil_r")
    fill(slit, np.array([205, 195, 175]) if rng.random() < 0.3 and np.ptp(slit[[2, 6], 1]) > 3 else 0.3 * lips)
    thickness, density, lift = rng.uniform(2, 5), rng.uniform(0.3, 0.95), rng.normal(0, 1.5)
    iris, lashes, shadow = IRISES[rng.integers(len(IRISES))], rng.uniform(0.6, 2), rng.uniform(0, 0.35)
    gaze = rng.normal(0, [1.5, 0.7, 0])
    for side in "lr":
        brow = chain("scm_# sci_# scl_#".replace("#", side)) + np.outer([0, lift - 3, lift], [0, 1, 0])
        widths = np.outer([1, 1, 0.3], [0, thickness, 0])
        fill([*(brow + widths), *(brow - widths)[::-1]], hair, density, 1.2)
        eye = chain("en_# psm_# ps_# psl_# ex_# pil_# pi_# pim_#".replace("#", side))
        centre, opening = eye[[2, 6]].mean(axis=0), max(eye[2, 1] - eye[6, 1], 0.5)
        fill(disc(centre, 19, 12), 0.6 * skin, shadow, 3)
        fill(eye, np.array([215, 205, 200]) * rng.uniform(0.6, 1), min(opening / 4, 1))
        fill(disc(centre + gaze, 6, min(6, opening / 2)), iris)
        fill(disc(centre + gaze, 2, min(2, opening / 2)), np.full(3, 10))
        fill([*eye[:5], *(eye[3:0:-1] + np.array([0, lashes, 0]))], 0.5 * hair, 0.85)
        nostril = (2 * marks[f"sbal_{side}"] + marks[f"cw_{side}"]) / 3 + np.array([0, 2.5, 0])
        fill(disc(nostril, 4, 2), 0.25 * skin, rng.uniform(0.5, 0.9), 1)
    blotches = 1 + rng.uniform(0.01, 0.05) * lumps(rng, (SIZE[1] // 4, SIZE[0] // 4), rng.uniform(0.5, 3))
    return np.asarray(canvas, np.float32) * blotches.repeat(4, axis=0).repeat(4, axis=1)[..., None]


def _light(mesh: Mesh, rng: np.random.Generator) -> Floats:
    """The brightness at each vertex, under one lamp and some ambient light."""
    lamp = rng.normal([0, 0.2, 1], [0.5, 0.4, 0])
    facing = vertex_normals(mesh.vertices, mesh.triangles) @ lamp / np.linalg.norm(lamp)
    ambient = rng.uniform(0.35, 0.9)
    return rng.uniform(0.7, 1.15) * (ambient + (1 - ambient) * np.maximum(facing, 0))
