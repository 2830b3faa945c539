"""Pictures of a change: heat maps, and the two scans' profiles over each other."""

from typing import TYPE_CHECKING

import numpy as np

from fastlm.change.difference import Change
from fastlm.change.surface import mesh_near
from fastlm.core.scan import Scan
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.picture.painting import paint, round_up
from fastlm.picture.plots import GROUP_COLOURS, PAGE, new_figure
from fastlm_kernels.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_KEY = 1.0  # mm: a smaller key would paint noise in full colour
MARGIN = 15.0  # mm round the earlier face
DEEPEST, FOREHEAD = -85.0, 60.0  # mm: the z at which profiles end, and the y that they reach at least


def distance_map(change: Change) -> "Figure":
    limit = _limit(np.abs(change.distance[change.changed]))
    return paint(change.before, change.distance, label="mm outwards", limit=limit, outline=change.changed)


def movement_map(change: Change) -> "Figure":
    lengths = np.where(np.isnan(change.distance), np.nan, np.linalg.norm(change.displacement, axis=1))
    limit = 0, _limit(lengths)
    return paint(change.before, lengths, label="mm moved", limit=limit, colormap="YlOrBr", outline=change.stable)


def profiles(change: Change, before: Scan, after: Scan) -> "Figure":
    """Cuts through the scans themselves: down the midline, and down and across through the largest change."""
    from matplotlib.collections import LineCollection

    pose = change.before.pose
    points = move(pose, change.before.dense)
    poses = (before, pose), (after, pose @ change.pose)
    meshes = [mesh_near(scan, to_face, points) for scan, to_face in poses]
    # The middle of the highest part, since the highest single point may be a spike.
    sizes = np.nan_to_num(np.abs(change.distance)) * change.changed
    top = sizes >= np.sort(sizes)[-len(sizes) // 100]
    middle = np.median(points[top], axis=0) if sizes.any() else np.array([0.0, 0.0, 0.0])
    x, y, _ = points[top][np.linalg.norm(points[top] - middle, axis=1).argmin()]
    cuts = [(0, 0.0, "Midline", [2, 1]), (1, y, f"Across, at y = {y:.0f} mm", [0, 2])]
    if abs(x) > 10:
        cuts.insert(1, (0, x, f"Down, {abs(x):.0f} mm to the {'left' if x > 0 else 'right'}", [2, 1]))
    low, high = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
    low[2], high[1] = max(low[2], DEEPEST), points[change.stable, 1].max(initial=FOREHEAD)  # above that lies hair
    with new_figure(PAGE, 88.0) as figure:
        widths = [(high - low)[shown[0]] for *_, shown in cuts]
        for axes, (axis, level, title, shown) in zip(
            figure.subplots(1, len(cuts), width_ratios=widths), cuts, strict=True
        ):
            for mesh, label, colour in zip(meshes, ("before", "after"), GROUP_COLOURS, strict=False):
                segments = section(mesh, axis, level)[..., shown]
                axes.add_collection(LineCollection(list(segments), colors=colour, linewidths=0.8, label=label))
            across, up = shown
            axes.set(title=title, aspect="equal", xlim=(low[across], high[across]), ylim=(low[up], high[up]))
            axes.set(xlabel=f"{'xyz'[across]}, mm", ylabel=f"{'xyz'[up]}, mm")
        axes.legend(loc="lower center")
    return figure


def section(mesh: Mesh, axis: int, level: float) -> Floats:
    """(n, 2, 3): the segments in which a mesh crosses the plane where a coordinate has this level."""
    above = (mesh.vertices[:, axis] > level)[mesh.triangles]
    crossed = above != np.roll(above, -1, axis=1)
    starts, ends = (mesh.vertices[rows[crossed]] for rows in (mesh.triangles, np.roll(mesh.triangles, -1, axis=1)))
    along = (level - starts[:, axis]) / (ends[:, axis] - starts[:, axis])
    return (starts + along[:, None] * (ends - starts)).reshape(-1, 2, 3)


def _limit(sizes: Floats) -> float:
    known = sizes[np.isfinite(sizes)]
    return round_up(max(float(np.quantile(known, 0.99)) if len(known) else 0.0, LEAST_KEY))
