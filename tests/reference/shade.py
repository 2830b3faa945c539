"""Shading, one pixel at a time."""

import numpy as np


def shade(depth, light):
    tones = np.zeros((depth.shape[0] - 2, depth.shape[1] - 2))
    for row, column in np.ndindex(tones.shape):
        if np.isfinite(depth[row + 1, column + 1]):
            slopes = []
            for line in (depth[row + 1, column : column + 3], depth[row : row + 3, column + 1]):
                steps = [step for step in np.diff(line) if np.isfinite(step)]
                slopes.append(np.mean(steps) if steps else 0)
            normal = np.array([-slopes[0], -slopes[1], 1])
            tones[row, column] = 1 + 254 * max(normal @ light / np.linalg.norm(normal), 0)
    return tones[::-1]
