"""The grids of points that single-view scanners write."""

import numpy as np

from fastlm.core.scan import Scan
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm_kernels.arrays import Bools, Floats

# In usual edges. A surface seen at 85 degrees stretches an edge 11 times, so a longer one jumps between two surfaces.
LONGEST_EDGE = 12


def grid_scan(points: Floats, valid: Bools, uv: Floats, name: str, images: Images) -> Scan:
    """A mesh of the valid points. points (3, H, W), valid (H, W), uv (2, H, W) in the first of the images."""
    valid = valid & np.isfinite(points).all(axis=0)
    grid = np.where(valid, points, np.nan).astype(np.float32)
    across = _squared(grid[:, :, 1:] - grid[:, :, :-1])
    down = _squared(grid[:, 1:] - grid[:, :-1])
    falling = _squared(grid[:, 1:, 1:] - grid[:, :-1, :-1])
    rising = _squared(grid[:, :-1, 1:] - grid[:, 1:, :-1])
    limit = LONGEST_EDGE**2 * max(_median(across), _median(down))
    top, bottom, left, right = across[:-1] < limit, across[1:] < limit, down[:, :-1] < limit, down[:, 1:] < limit
    falls = (falling < rising) | np.isnan(rising)  # each cell is split along its shorter diagonal
    rows = (np.cumsum(valid, dtype=np.int32) - 1).reshape(valid.shape)
    a, b, c, d = rows[:-1, :-1], rows[:-1, 1:], rows[1:, :-1], rows[1:, 1:]
    halves = [
        ((a, c, d), falls & left & bottom),
        ((a, d, b), falls & top & right),
        ((a, c, b), ~falls & left & top),
        ((b, c, d), ~falls & bottom & right),
    ]
    triangles = np.vstack([np.column_stack([corner[kept] for corner in corners]) for corners, kept in halves])
    part = Part(points[:, valid].T, triangles, uv=uv[:, valid].T if images.found else None, image=0)
    return join_parts([part], name, images)


def _squared(edges: Floats) -> Floats:
    return np.einsum("dij,dij->ij", edges, edges)


def _median(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite[:: len(finite) // 5000 + 1])) if len(finite) else 0.0
