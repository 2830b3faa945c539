"""Draws the pictures in images/ from the shipped model: `python docs/draw_landmarks.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

import fastlm
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import View, draw, sample
from fastlm.geometry.transforms import move
from fastlm.measuring.regions import region_masks
from fastlm.picture import picture
from fastlm.picture.faces import LIGHT
from fastlm.simulation import simulate

FRONT = View(0, 0, (0, 8, 0), (1000, 800), 0.2)
SIDE = View(75, -8, (30, 8, -62), (1000, 760), 0.2)
BELOW = View(0, -40, (0, -24, -20), (1000, 700), 0.1)


def panel(mesh, view, points):
    depth = draw(mesh, view)
    along, across = np.gradient(depth, view.pixel)
    lit = (LIGHT[2] - LIGHT[1] * along) / np.sqrt(1 + along**2 + across**2)
    image = Image.fromarray(np.nan_to_num(3 * np.rint(42 + 40 * lit), nan=255).astype(np.uint8)[::-1]).convert("RGB")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    for name, point in points.items():
        (x, y, _), (skin, own) = move(view.matrix, point), sample(depth, view, point[None])
        if not skin - own > 4:
            y = view.shape[0] - 1 - y
            pen.ellipse([x - 3, y - 3, x + 3, y + 3], (200, 0, 0))
            corner = "lt" if name.startswith(("sti", "se", "pi", "66", "67", "68")) else "rm" if name == "sto" else "lb"
            pen.text((x + (-6 if name == "sto" else 4), y), name, (0, 0, 120), font, corner)
    return image


def regions(mesh, view, masks):
    """Each in a tint of its own, which a pair shares, with the names of the left and the midline."""
    owner = np.full(view.shape, -1, np.int32)
    draw(mesh, view, owner=owner)
    image, stems = (
        np.array(panel(mesh, view, {}), float),
        sorted({name.removesuffix("_r").removesuffix("_l") for name in masks}),
    )
    places = {}
    for name, mask in masks.items():
        inside = ((mask[mesh.triangles].sum(axis=1) > 1)[owner] & (owner >= 0))[::-1]
        hue = 137.5 * stems.index(name.removesuffix("_r").removesuffix("_l")) % 360
        image[inside] *= np.array(ImageColor.getrgb(f"hsl({hue:.0f}, 80%, 82%)")) / 255
        if inside.sum() > 6000 and not name.endswith("_r"):
            places[name] = np.median(np.argwhere(inside), axis=0)[::-1].tolist()
    tinted = Image.fromarray(image.astype(np.uint8))
    for name, place in places.items():
        ImageDraw.Draw(tinted).text(place, name, "black", ImageFont.load_default(24), "mm")
    return tinted


def main():
    model, folder = fastlm.load_model(), Path(__file__).with_name("images")
    mesh = Mesh(model.template.vertices, model.template.triangles)
    farkas, ibug = (
        dict(zip(one.names, one.on(mesh.vertices), strict=True))
        for one in map(model.landmark_set, ("farkas", "ibug68"))
    )
    left = {name.removesuffix("_l"): point for name, point in farkas.items() if not name.endswith("_r")}
    close = {name: point for name, point in left.items() if -46 < point[1] < -2 and point[0] < 28}
    rest = {name: point for name, point in left.items() if name not in close}
    sheet = Image.new("RGB", (2260, 1000))
    for start, view, points in (
        (0, FRONT, rest),
        (800, SIDE, {n: p for n, p in rest.items() if p[0] > 42 or p[1] < -60}),
        (1560, BELOW, close),
    ):
        sheet.paste(panel(mesh, view, points), (start, 0))
    sheet.save(folder / "landmarks.png", optimize=True)
    numbers = {name.removeprefix("ibug_"): point for name, point in ibug.items()}
    panel(mesh, FRONT, numbers).save(folder / "ibug68.png", optimize=True)
    sheet = np.hstack([regions(mesh, view, region_masks(model.template)) for view in (FRONT, SIDE)])
    Image.fromarray(sheet).reduce(2).save(folder / "regions.png", optimize=True)
    scan = simulate(model, 3, resolution=1.2).scan
    bare = fastlm.Scan(scan.vertices, scan.triangles)
    picture(bare, fastlm.detect(bare)).save(folder / "result.png", optimize=True)


if __name__ == "__main__":
    main()
