"""How far an upper lid has come down over the eye.

A lid slides along the eyeball, so its own points hardly leave the surface and a fit to them hardly moves. What shows is
that the opening rises by the lid's thickness wherever it is covered, and most in its corners.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from fastlm.change.expressions import BLINKS, Expressions
from fastlm.change.frame import Frame
from fastlm.change.poses import lengths
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw
from fastlm.geometry.transforms import compose, move
from fastlm.geometry.view import View
from fastlm_kernels.arrays import Floats, Ints

PIXEL, PIXELS = 1.0, (30, 44)  # mm, and the rows and columns of an eye's range map
DRAWN, STEPS = 11, 81  # descents from open to shut that are drawn, and that are interpolated from those
SQUEEZED = 0.08  # of its area, per mm of the lid's descent: a triangle that loses more is part of the opening
LID = 0.05  # of the lid's edge's movement: a point that moves less is no part of it
THICKNESS = 0.04  # how firmly a lid is held to the model's thickness, where the rises themselves count 1
FEWEST_PROBES = 25  # one to a pixel
NOISES = 3.0  # times the scanner's noise: the rise at which a descent is half believed
SHUT = 1.35  # times the descent that leaves the opening no area: its middle, where it is highest, shuts last
SQUINT = 2.0  # mm by which a smile lifts the lower lid into the opening
UNMOVED = 0.02  # mm


@dataclass(frozen=True, eq=False)
class Lid:
    """One eye of one person, in the face frame."""

    rows: Ints  # (m,): the dense points that a blink moves
    descent: Floats  # (m, 3): how, for each mm that the lid's edge comes down
    edge: int  # the dense point there
    probes: Floats  # (n, 3): points on the open eye
    descents: Floats  # (STEPS,) mm
    rises: Floats  # (STEPS, n): mm by which the surface comes forwards at each

    def lowered(self, frame: Frame, pose: Floats, noise: float) -> tuple[float, float]:
        """(the mm by which it has come down, how far from 0 to 1 that is believed). `pose` leads to the frame."""
        rises = _rises(frame, pose, self.probes)
        if (found := np.isfinite(rises)).sum() < FEWEST_PROBES:
            return 0.0, 0.0
        rises, expected = rises[found], self.rises[1:, found]
        # For each descent, what the best thickness takes off the mean square of the rises.
        shared, own = expected @ rises / len(rises), np.square(expected).mean(axis=1) + 1e-9
        thickness = (shared / own + THICKNESS) / (1 + THICKNESS)
        gains = 2 * thickness * shared - own * (np.square(thickness) + THICKNESS * np.square(thickness - 1))
        best = gains.argmax()
        explained = max(float(gains[best]), 0)
        sure = (explained / max((NOISES * noise) ** 2, float(np.square(rises).mean()) - explained)) ** 2
        return float(self.descents[best + 1]), sure / (1 + sure)


def lids_of(expressions: Expressions, points: Floats, frame: Frame) -> list[Lid]:
    """Those that are open and seen in the frame that the points (P, 3) lie on."""
    if len(expressions.modes) == 0:
        return []
    blink = expressions.modes[-BLINKS].reshape(-1, 3)
    sides = (_lid(blink * (side * points[:, :1] > 0), points, expressions.sites.triangles, frame) for side in (1, -1))
    return [lid for lid in sides if lid]


def _lid(blink: Floats, points: Floats, triangles: Ints, frame: Frame) -> Lid | None:
    edge = int(np.abs(blink[:, 1]).argmax())
    if blink[edge, 1] == 0:
        return None
    descent = blink / -blink[edge, 1]
    rows = np.flatnonzero(lengths(descent) > LID)
    view = View(0, 0, tuple(points[edge] - [0, 4, 0]), PIXELS, PIXEL)
    triangles = triangles[lengths(points[triangles[:, 0]] - points[edge]) < PIXEL * PIXELS[1]]
    before, after = (_frontal_areas(one, triangles) for one in (points, points + descent))
    opening = (before > 0) & (after < (1 - SQUEEZED) * before)
    if not opening.any():
        return None
    descents = np.linspace(0, SHUT * before[opening].sum() / (before - after)[opening].sum(), STEPS, dtype=np.float32)
    drawn = np.linspace(0, descents[-1], DRAWN, dtype=np.float32)
    maps = np.array([draw(Mesh.of(points + one * descent, triangles), view) for one in drawn])
    # Where the lid would pass behind the eyeball, that stays in sight.
    rises = gaussian_filter(np.fmax(maps - maps[0], 0), (0, 1 / PIXEL, 1 / PIXEL))
    eye = np.isfinite(draw(Mesh.of(points, triangles[opening]), view))
    down, across = np.nonzero(eye & np.roll(eye, round(SQUINT / PIXEL), axis=0))
    probes = move(np.linalg.inv(view.matrix), np.column_stack([across, down, maps[0, down, across]])).astype(np.float32)
    probes[:, 2] += _rises(frame, np.eye(4), probes)
    kept = np.flatnonzero(np.isfinite(probes[:, 2]))
    shares = np.maximum(1 - np.abs(descents[:, None] - drawn) / drawn[1], 0)
    return Lid(rows, descent[rows], edge, probes[kept], descents, shares @ rises[:, down[kept], across[kept]])


def _frontal_areas(points: Floats, triangles: Ints) -> Floats:
    a, b, c = points[triangles.T]
    return np.cross(b - a, c - a)[:, 2]


def _rises(frame: Frame, pose: Floats, points: Floats) -> Floats:
    """The mm by which the frame's surface lies in front of points, or NaN."""
    pose = pose.astype(np.float32)
    gaps, facing = frame.gaps(move(pose, points), np.tile(pose[:3, 2], (len(points), 1)), far=True)
    return gaps / (facing @ pose[:3, 2])


def lower_lids(
    lids: list[Lid], frame: Frame, pose: Floats, noise: float, rest: Floats, points: Floats, firm: Ints
) -> None:
    """Bring the lids of points (P, 3) down as far as the frame shows. `firm` are points that move with the eyeballs."""
    carried = (points[firm] - rest[firm]).mean(axis=0)
    for lid in lids:
        descent, belief = lid.lowered(frame, pose @ compose(np.eye(3), carried), noise)
        if abs(more := belief * (descent - (rest[lid.edge, 1] + carried[1] - points[lid.edge, 1]))) > UNMOVED:
            moved = points[lid.rows] + np.float32(more) * lid.descent
            # The model's lid may be thicker or thinner than this one.
            reach = abs(more) * lengths(lid.descent)
            moved[:, 2] += belief * np.nan_to_num(_rises(frame, pose, moved)).clip(-reach, reach)
            points[lid.rows] = moved
