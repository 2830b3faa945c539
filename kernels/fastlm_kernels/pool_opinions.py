"""From the outputs of the landmark regressors to what they say of each target point."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, dot, row_of

DAMPING = 0.25  # of the jitter's precision. It keeps a regressor that knows nothing from pushing without limit.
LEAST_WEIGHT, FALL_OFF = 0.003, 6  # the share of its precision that a covered regressor keeps, and how fast it loses it


@kernel
def pool_opinions(outputs: Floats, pairs: Ints, points: Floats, jitter: float) -> tuple[Floats, Floats, Floats, Floats]:
    """(measured points (L, 3), their precisions (L, 3, 3), the chances (L,) that each is covered, and invented).

    Regressor e looked at points[pairs[e, 0]], and in a mirror at points[pairs[e, 1]]. outputs (E, 2, 10 or 11) hold an
    offset, a lower triangle whose square is the precision added, and log odds; lengths are in units of `jitter`. A
    regressor gives its belief after starting that far away. Dividing this prior out leaves its evidence. A point on
    the midline takes the mean of its two looks.
    """
    measured, precision = np.zeros((len(points), 3)), np.zeros((len(points), 3, 3))
    covered, invented = np.zeros(len(points)), np.zeros(len(points))
    for e in range(len(pairs)):
        for side in range(2):
            i, out, sign = pairs[e, side], outputs[e, side], 1.0 - 2 * side
            share, offset = 0.5 if pairs[e, 0] == pairs[e, 1] else 1.0, (sign * out[0], 1.0 * out[1], 1.0 * out[2])
            lower = (
                (sign * out[3], 0.0, 0.0),
                (1.0 * out[4], 1.0 * out[5], 0.0),
                (1.0 * out[6], 1.0 * out[7], 1.0 * out[8]),
            )
            for row in range(3):
                line = dot(lower[row], lower[0]), dot(lower[row], lower[1]), dot(lower[row], lower[2])
                measured[i, row] += share * (dot(line, offset) + offset[row])
                for column in range(3):
                    precision[i, row, column] += share * (line[column] + DAMPING * (row == column))
            covered[i] += share / (1 + np.exp(-1.0 * out[9]))
            for k in range(10, len(out)):
                invented[i] += share / (1 + np.exp(-1.0 * out[k]))
    for i in range(len(points)):
        a, b, c, pull = row_of(precision[i], 0), row_of(precision[i], 1), row_of(precision[i], 2), row_of(measured, i)
        cofactors = cross(b, c), cross(c, a), cross(a, b)
        # A regressor that suspects an occlusion is still too sure of itself, and takes fingers for lips.
        weight = (LEAST_WEIGHT + (1 - covered[i]) ** FALL_OFF) / (jitter * jitter)
        for row in range(3):
            measured[i, row] = points[i, row] + jitter * dot(cofactors[row], pull) / dot(a, cofactors[0])
            for column in range(3):
                precision[i, row, column] *= weight
    return measured, precision, covered, invented
