"""The figures of a cohort: faces, heat maps and plots."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fastlm.cohort.design import Variable, levels_of
from fastlm.cohort.effects import skin_frames
from fastlm.cohort.studying import Cohort
from fastlm.core.scan import Scan
from fastlm.picture.painting import VIEWS, Key, Relief, plate
from fastlm.picture.plots import COLUMN, GROUP_COLOURS, GROUP_MARKERS, PAGE, new_figure
from fastlm_kernels.arrays import Bools, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PROFILE = 90.0  # degrees
SHAPE_PANEL = 42.0  # mm on paper: the height at which five faces fill a row
ELLIPSE = 2.448  # standard deviations: the radius that holds 95% of a normal cloud in a plane
FEWEST_FOR_ELLIPSE = 5


class Faces:
    """One face, prepared for many figures."""

    def __init__(self, face: Scan) -> None:
        assert face.triangles is not None
        self.vertices, self.triangles = face.vertices, face.triangles
        self._normals = skin_frames(face)[:, 0]

    def outward(self, shift: Floats) -> Floats:
        return np.einsum("pa,pa->p", shift, self._normals)

    def heat_map(self, values: Floats, label: str, title: str, key: Key, outline: Bools | None = None) -> "Figure":
        return plate([view.image(values, key, outline) for view in self._views], key=key, label=label, title=title)

    def bare(self) -> "Figure":
        return plate([view.image() for view in self._views])

    def both_ways(self, shift: Floats, ends: tuple[str, str], values: Floats, label: str, title: str) -> "Figure":
        """The face less and plus a shift (P, 3), to one scale, and a heat map."""
        shapes, key = (self.vertices - shift, self.vertices + shift), Key.of(values)
        frame = np.vstack([*shapes, self.vertices])
        images = [
            Relief(one, self.triangles, yaw, frame, SHAPE_PANEL).image() for yaw in (0, PROFILE) for one in shapes
        ]
        images.append(Relief(self.vertices, self.triangles, 0, frame, SHAPE_PANEL).image(values, key))
        return plate(
            images, [*(_short(end, 20) for end in 2 * ends), ""], key=key, label=label, title=_short(title, 95)
        )

    @cached_property
    def _views(self) -> list[Relief]:
        return [Relief(self.vertices, self.triangles, yaw) for yaw in VIEWS]


def variance_plot(cohort: Cohort) -> "Figure":
    shares = 100 * cohort.components.shares
    with new_figure(COLUMN, 55) as figure:
        axes, numbers = figure.subplots(), np.arange(1, len(shares) + 1)
        axes.bar(numbers, shares, color=GROUP_COLOURS[0], label="each")
        axes.plot(numbers, shares.cumsum(), ".-", color="black", linewidth=0.8, markersize=3, label="together")
        axes.set(xlabel="Component", ylabel="Variance, %", ylim=(0, 102))
        axes.locator_params("x", integer=True)
        axes.legend(loc="center right")
    return figure


def score_plot(cohort: Cohort, name: str = "", cells: Variable | None = None) -> "Figure":
    """Components 1 and 2, and 3 and 4, coloured by a variable that has a cell for each face."""
    scores, shares = cohort.components.scores, cohort.components.shares
    count = min(len(shares) // 2, 2)
    size = float(np.clip(1500 / len(scores), 2, 16))
    with new_figure(PAGE if count == 2 else 1.25 * COLUMN, 72) as figure:
        panels = figure.subplots(1, count, squeeze=False)[0]
        for number, axes in enumerate(panels):
            pair = scores[:, 2 * number : 2 * number + 2]
            labels = [f"PC{one + 1} ({shares[one]:.1%})" for one in (2 * number, 2 * number + 1)]
            axes.set(xlabel=labels[0], ylabel=labels[1])
            axes.set_aspect("equal", "datalim")
            if cells is None:
                axes.scatter(*pair.T, s=size, c=GROUP_COLOURS[0], linewidths=0)
            elif isinstance(cells, np.ndarray):
                dots = axes.scatter(*pair.T, s=size, c=cells, linewidths=0)
            else:
                keys = _scatter_groups(axes, pair, np.array(cells, object), size)
        if isinstance(cells, np.ndarray):
            figure.colorbar(dots, ax=panels, label=_short(name), aspect=30)
        elif cells is not None:
            # Given outright, since Matplotlib passes over a label of its own that starts with an underscore.
            figure.legend(keys.values(), [*keys], title=_short(name), loc="outside right center")
    return figure


def _scatter_groups(axes: "Axes", pair: Floats, cells: np.ndarray, size: float) -> Mapping:
    keys, turn = {}, np.linspace(0, 2 * np.pi, 80)
    for level, colour, marker in zip(levels_of(cells.tolist()), GROUP_COLOURS, GROUP_MARKERS, strict=False):
        own = pair[cells == level]
        keys[f"{_short(level)} ({len(own):,})"] = axes.scatter(
            own[:, 0], own[:, 1], s=size, c=colour, marker=marker, linewidths=0, alpha=0.75
        )
        if len(own) >= FEWEST_FOR_ELLIPSE:
            variances, directions = np.linalg.eigh(np.cov(own.T))
            ring = directions * ELLIPSE * np.sqrt(variances.clip(0)) @ [np.cos(turn), np.sin(turn)]
            axes.plot(*(ring + own.mean(axis=0)[:, None]), color=colour, linewidth=0.8)
    return keys


def histogram(values: Floats, label: str, marked: Bools | None = None) -> "Figure":
    """With a mark under each value that is `marked`, since a bar of one face may be too low to see."""
    with new_figure(COLUMN, 55) as figure:
        axes, known = figure.subplots(), values[np.isfinite(values)]
        span = (0, 1.05 * max(known.max(), 0.1))
        axes.hist(known, int(np.clip(3 * np.sqrt(len(known)), 12, 60)), range=span, color=GROUP_COLOURS[0])
        if marked is not None and marked.any():
            axes.plot(values[marked], 0 * values[marked], "^", color=GROUP_COLOURS[1], clip_on=False, label="outlier")
            axes.legend(loc="best")
        axes.set(xlabel=label, ylabel="Faces")
        axes.locator_params("y", integer=True)
    return figure


def _short(text: str, most: int = 28) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
