"""The cumulative error plot, and Bland and Altman's."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from fastlm.evaluation.agreement import limits_of_agreement
from fastlm.measuring import Measure
from fastlm.measuring.definitions import SYMBOLS
from fastlm.picture.plots import GROUP_COLOURS, PAGE, new_figure
from fastlm_kernels.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AXES = (2, 5, 10, 20, 50)  # mm: the shortest that holds 98% of the errors is taken
LISTED = 22  # curves that the key has room for
DASHES = ("-", "--", ":")  # for when the colours run out
ACROSS, ROW = 4, 38.0  # panels, and the mm of each row of them


def cumulative_plot(curves: Mapping[str, Floats], overall: Floats) -> "Figure":
    """The share of errors within each distance: in black over all, and in colour for each curve. NaN is left out."""
    longest = next((axis for axis in AXES if axis >= np.nanpercentile(overall, 98)), AXES[-1])
    steps, colours = np.linspace(0, longest, 500), [one for one in GROUP_COLOURS if one != "#000000"]
    with new_figure(PAGE, 110) as figure:
        axes, names = figure.add_subplot(), ["all", *(" ".join(name.split())[:22] for name in curves)]
        for number, errors in enumerate([overall, *curves.values()], -1):
            known = np.sort(errors[np.isfinite(errors)])
            (line,) = axes.plot(steps, 100 * np.searchsorted(known, steps, "right") / max(len(known), 1))
            line.set(color=colours[number % len(colours)], linestyle=DASHES[number // len(colours) % 3], linewidth=0.8)
        axes.lines[0].set(color="black", linestyle="-", linewidth=2, zorder=3)
        axes.set(xlim=(0, longest), ylim=(0, 100.5), xlabel="Error, mm", ylabel="Labels within this error, %")
        axes.grid(color="gainsboro", linewidth=0.5)
        listed = len(names) if len(curves) <= LISTED else 1
        figure.legend(axes.lines[:listed], names[:listed], loc="outside right upper")
    return figure


def bland_altman_plot(values: Mapping[Measure, Floats]) -> "Figure":
    """A panel for each measure's (scans, 2) values: their difference against their mean, with the bias and limits."""
    rows = -(-len(values) // ACROSS)
    height = ROW * rows + 8
    with new_figure(PAGE, height, "none") as figure:
        # Set by hand, since a layout engine takes many seconds over so many panels.
        grid = figure.add_gridspec(
            rows, ACROSS, left=0.085, right=0.99, bottom=13 / height, top=1 - 6 / height, wspace=0.3, hspace=0.5
        )
        for place, (one, both) in enumerate(values.items()):
            axes, differences = figure.add_subplot(grid[place]), both[:, 0] - both[:, 1]
            limits = limits_of_agreement(differences)
            axes.plot(
                both.mean(axis=1), differences, ".", color=GROUP_COLOURS[0], markersize=3, rasterized=len(both) > 500
            )
            axes.axhline(0, color="silver", linewidth=0.5, zorder=0)
            for level, dashes in ((limits.bias, "-"), (limits.lower_limit, "--"), (limits.upper_limit, "--")):
                axes.axhline(level, color="black", linestyle=dashes, linewidth=0.7)
            axes.set_title(f"{one.name.replace('_', ' ')}, {SYMBOLS[one.unit]}", size=7, y=1, pad=3)
            axes.locator_params(nbins=4)
            axes.tick_params(labelsize=6.5)
        figure.supxlabel("Mean of fastlm and the labels", y=2 / height, size=8)
        figure.supylabel("fastlm minus the labels", x=0.005, size=8)
    return figure
