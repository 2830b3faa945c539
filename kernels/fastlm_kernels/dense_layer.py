"""One layer of a stack of perceptrons whose weights are bytes."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def dense_layer(inputs: Floats, weights: Ints, scales: Floats, biases: Floats, floor: float, outputs: Floats) -> None:
    """Fill outputs (E, n, O) with max(inputs @ weights.T * scales + biases, floor), for each of E networks.

    inputs (E, n, I) float32, weights (E, O, I) int8, scales and biases (E, O). Bytes matter because each weight is used
    only twice, so that fetching it costs more than multiplying by it.
    """
    last_row, last_unit = inputs.shape[1] - 1, weights.shape[1] - 1
    for e in range(len(inputs)):
        for row in range(0, last_row + 1, 2):
            rows = row, min(row + 1, last_row)
            x, y = inputs[e, rows[0]], inputs[e, rows[1]]
            for unit in range(0, last_unit + 1, 4):
                units = unit, min(unit + 1, last_unit), min(unit + 2, last_unit), min(unit + 3, last_unit)
                a, b, c, d = weights[e, units[0]], weights[e, units[1]], weights[e, units[2]], weights[e, units[3]]
                xa = xb = xc = xd = ya = yb = yc = yd = np.float32(0)
                for i in range(len(x)):
                    wa, wb, wc, wd = np.float32(a[i]), np.float32(b[i]), np.float32(c[i]), np.float32(d[i])
                    xa, xb, xc, xd = xa + x[i] * wa, xb + x[i] * wb, xc + x[i] * wc, xd + x[i] * wd
                    ya, yb, yc, yd = ya + y[i] * wa, yb + y[i] * wb, yc + y[i] * wc, yd + y[i] * wd
                sums = xa, xb, xc, xd, ya, yb, yc, yd
                for k in range(8):
                    o = units[k & 3]
                    outputs[e, rows[k >> 2], o] = max(sums[k] * scales[e, o] + biases[e, o], np.float32(floor))
