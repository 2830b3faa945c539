"""How the head and the face move through a sequence."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastlm.batch.store import Results
from fastlm.change.poses import robust_pose
from fastlm.core.errors import ArgumentError, ResultsError
from fastlm.core.result import EXCLUDED, Result
from fastlm.formats import write_csv
from fastlm.formats.files import PathLike
from fastlm.formats.listing import in_natural_order
from fastlm.geometry.transforms import move
from fastlm.measuring.scale import settled_scale
from fastlm.picture.plots import GROUP_COLOURS, PAGE, new_figure
from fastlm_kernels.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POSE_POINTS = 500
TOLERANCES = (2.0, 0.7, 0.3)  # mm: as this falls, whatever an expression moves drops out of the head's pose
MOBILE = 0.05  # the weight, at first, of the face below the eyes and beside the nose
POSE_COLUMNS = ("head_yaw", "head_pitch", "head_roll", "head_x", "head_y", "head_z")
PLOTTED = {"ch": "Corner of the mouth", "ps": "Upper eyelid", "sci": "Brow"}
DECIMALS = 3


@dataclass(frozen=True, eq=False)
class Motion:
    """A row for each frame, in order. Lengths are mm, in the face frame of the frame at rest."""

    ids: tuple[str, ...]
    statuses: tuple[str, ...]  #: a frame that is "failed" or "excluded" has NaN throughout
    rest: str  #: the id of the frame at rest
    names: tuple[str, ...]  #: the landmarks'
    angles: Floats  #: (F, 3): degrees that the head has turned to its left, tilted up, and leant to its right
    shifts: Floats  #: (F, 3): how far the tip of the nose has been carried by the head
    displacements: Floats  #: (F, L, 3): from rest, with the head's motion removed. NaN where a landmark is unseen.
    fps: float | None
    scale_source: str

    def excursion(self, name: str) -> Floats:
        """(F,): how far a landmark is from where it rests."""
        if name not in self.names:
            raise ArgumentError(f"no landmark is named {name!r}")
        return np.linalg.norm(self.displacements[:, self.names.index(name)], axis=1)

    @property
    def paired(self) -> tuple[str, ...]:
        """The landmarks that have a left and a right, without their `_l`."""
        return tuple(name[:-2] for name in self.names if name.endswith("_l") and f"{name[:-2]}_r" in self.names)

    def write(self, path: PathLike) -> None:
        """A CSV with a row for each frame."""
        lengths = np.linalg.norm(self.displacements, axis=2, keepdims=True)
        sides = [self.excursion(f"{stem}_l") - self.excursion(f"{stem}_r") for stem in self.paired]
        each = np.concatenate([lengths, self.displacements], axis=2).reshape(len(self.ids), -1)
        numbers = np.column_stack([self.angles, self.shifts, each, *sides]).round(DECIMALS) + 0.0
        header = ["frame", "scan", "seconds", "status", "scale_source", *POSE_COLUMNS]
        header += [name + axis for name in self.names for axis in ("", "_x", "_y", "_z")]
        header += [f"{stem}_left_minus_right" for stem in self.paired]
        rows = (
            [row, scan, self.fps and round(row / self.fps, 6), status, self.scale_source, *numbers[row].tolist()]
            for row, (scan, status) in enumerate(zip(self.ids, self.statuses, strict=True))
        )
        write_csv(path, header, rows)

    def plot(self) -> "Figure":
        """The head's angles, and left against right for the mouth, the lids and the brows. Save it with `savefig`."""
        stems = [stem for stem in PLOTTED if stem in self.paired] or self.paired[: len(PLOTTED)]
        times, dots = np.arange(len(self.ids)) / (self.fps or 1), {"marker": ".", "markersize": 1.5, "linewidth": 1}
        with new_figure(PAGE, 38.0 * (len(stems) + 1)) as figure:
            panels = figure.subplots(len(stems) + 1, sharex=True, squeeze=False)[:, 0]
            for angles, name, colour in zip(self.angles.T, ("yaw", "pitch", "roll"), GROUP_COLOURS[2:], strict=False):
                panels[0].plot(times, angles, label=name, color=colour, **dots)
            panels[0].set(title="Head", ylabel="degrees")
            for axes, stem in zip(panels[1:], stems, strict=True):
                for side, colour, line in (("left", GROUP_COLOURS[0], "-"), ("right", GROUP_COLOURS[1], "--")):
                    values = self.excursion(f"{stem}_{side[0]}")
                    label = (
                        f"{side}, up to {np.fmax.reduce(values):.1f} mm"
                        if np.isfinite(values).any()
                        else f"{side}, unseen"
                    )
                    axes.plot(times, values, line, label=label, color=colour, **dots)
                axes.set(title=f"{PLOTTED.get(stem, stem)} ({stem})", ylabel="mm from rest")
                axes.set_ylim(0, max(axes.get_ylim()[1], 2))  # so that noise does not fill the panel
            for axes in panels:
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
            panels[-1].set_xlabel("seconds" if self.fps else "frame")
        return figure


def motion(
    results: Mapping[str, Result] | Iterable[Result], *, rest: str | int | None = None, fps: float | None = None
) -> Motion:
    """The motion in an open results file, in Results by id, or in a list of them such as `track` gives.

    `rest` is the id, or the number, of the frame that displacements start from: by default the first that is ok.
    """
    if fps is not None and not 0 < fps < np.inf:
        raise ArgumentError(f"fps must be a positive number, not {fps}")
    by_id = results if isinstance(results, Mapping) else {str(number): one for number, one in enumerate(results)}
    name = by_id.path if isinstance(by_id, Results) else "results"
    statuses = in_natural_order(dict(_statuses(by_id)))
    usable = [frame for frame, status in statuses.items() if status in ("ok", "review")]
    if not usable:
        raise ResultsError(f"{name}: no frame has a result")
    ids = tuple(statuses)
    start = min(usable, key=lambda frame: statuses[frame] != "ok") if rest is None else str(rest)
    if start not in statuses and start.isdecimal() and int(start) < len(ids):
        start = ids[int(start)]
    if start not in usable:
        raise ArgumentError(f"{name}: there is no result for the frame at rest, {rest}")
    first = by_id[start]
    if doubt := settled_scale(first, None).doubt:
        raise ResultsError(f"{name}: no motion can be given in millimetres: {doubt}")
    poses, moved = np.full((len(ids), 4, 4), np.nan), np.full((len(ids), len(first.landmarks), 3), np.nan)
    marks = _seen(first, first.pose)
    for row, frame in enumerate(ids):
        if statuses[frame] in ("ok", "review"):
            result = by_id[frame]
            poses[row] = _head_pose(first, result)
            moved[row] = _seen(result, np.linalg.inv(poses[row]) @ first.pose) - marks
    forward, left = poses[:, :3, 2], poses[:, :3, 0]
    yaw, pitch = np.arctan2(forward[:, 0], forward[:, 2]), np.arcsin(forward[:, 1].clip(-1, 1))
    angles = np.degrees(np.column_stack([yaw, pitch, np.arctan2(left[:, 1], poses[:, 1, 1])]))
    names, states = first.landmarks.names, tuple(statuses.values())
    return Motion(ids, states, start, names, angles, poses[:, :3, 3], moved, fps, first.scale_source)


def _statuses(results: Mapping[str, Result]) -> Iterator[tuple[str, str]]:
    if isinstance(results, Results):
        yield from ((frame, results.status(frame)) for frame in (*results, *results.failures))
        return
    for frame, result in results.items():
        yield frame, result.status if result.observed.any() or result.status == EXCLUDED else "failed"


def _seen(result: Result, pose: Floats) -> Floats:
    seen = [result.visibility[name] == "seen" for name in result.landmarks]
    return np.where(np.array(seen)[:, None], move(pose, result.landmarks.points), np.nan)


def _head_pose(rest: Result, frame: Result) -> Floats:
    """The rigid motion that carries the head from rest into this frame, in the face frame at rest."""
    every = slice(None, None, len(rest.dense) // POSE_POINTS + 1)
    start, end = (move(rest.pose, one.dense[every]) for one in (rest, frame))
    firm = (
        (start[:, 1] > 45) | ((np.abs(start[:, 0]) < 12) & (start[:, 1] > 0)) | (start[:, 2] < -80) & (start[:, 1] > 0)
    )
    weights = np.where(firm, 1, MOBILE) * np.where(rest.observed[every] & frame.observed[every], 1, MOBILE)
    return robust_pose(start, end, weights, TOLERANCES)[0]
