"""The places of `landmarks.toml` on a source's mean head."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw, sample
from fastlm.geometry.view import View
from fastlm.recipe.sources import Source
from fastlm_kernels.arrays import Floats

DEFINITIONS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("landmarks.toml").read_text(encoding="utf-8"))
SEAM_STEPS = 10  # points on each lip's edge, from the midline to just short of the corner
SEAM_GAP = 0.65  # mm above and below the line where the lips meet: the last that a scanner sees of each
FRONT = View(0, 0, (0, 0, 0), (2401, 1801), 0.1)
LEFT = View(90, 0, (0, 0, -90), (2401, 1801), 0.1)


class Skin:
    """A source's mean head, to put points on."""

    def __init__(self, source: Source) -> None:
        self.name, self.mesh = source.name, Mesh.of(source.mean, source.skin)
        self.index = SurfaceIndex(self.mesh)
        self._maps = {view: draw(self.mesh, view) for view in (FRONT, LEFT)}

    def place(self, aim: list[float] | Floats) -> Floats:
        """The point of the skin that three numbers mean, where a NaN casts a ray along its axis."""
        point = np.nan_to_num(np.array([aim], np.float64))
        if np.isnan(aim).any():
            view = FRONT if np.isnan(aim[2]) else LEFT
            skin, own = sample(self._maps[view], view, point)
            point += (skin - own) * view.rotation[2]
        point = self.index.closest(point, 20).points[0]
        return point * [aim[0] != 0, 1, 1]

    def named(self) -> dict[str, Floats]:
        """The landmarks of the midline and the left side that have a place on this head, and both lips' edges."""
        points = {
            name: self.place(entry[self.name]) for name, entry in DEFINITIONS["farkas"].items() if self.name in entry
        }
        for step in range(SEAM_STEPS):
            x = points["ch"][0] * step / SEAM_STEPS
            middle = np.interp(x, [0, points["ch"][0]], [(points["ls"][1] + points["li"][1]) / 2, points["ch"][1]])
            heights = middle + np.linspace(-2, 2, 81)
            depth = sample(self._maps[FRONT], FRONT, np.column_stack([np.full(81, x), heights, np.zeros(81)]))[0]
            depth = np.nan_to_num(depth, nan=-100).clip(np.nanmedian(depth) - 6)
            deepest = heights[depth <= depth.min() + 0.01]
            points[f"upper {step}"] = self.place([x, max(deepest.max() + 0.3, deepest.mean() + SEAM_GAP), np.nan])
            points[f"lower {step}"] = self.place([x, min(deepest.min() - 0.3, deepest.mean() - SEAM_GAP), np.nan])
        return points


def place_name(name: str) -> str:
    """The key in `Skin.named` of a landmark of the `farkas` table."""
    entry = DEFINITIONS["farkas"][name]
    return f"{entry['seam'][0]} {round(entry['seam'][1] * SEAM_STEPS)}" if "seam" in entry else name
