"""One layer of many small networks, whose weights are bytes."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.lanes import WIDTH, every, pair_products, prefetch, total

ROUNDER = np.float32(1.5 * 2**23)  # added to a small float, it leaves the nearest integer in the low bits
AHEAD = 4096  # bytes of weights that are on their way from memory
STRIDE = 2 * WIDTH  # inputs that one instruction takes


@kernel
def dense_layer(weights: Ints, scales: Floats, biases: Floats, inputs: Floats, floor: float) -> Floats:
    """The outputs (E, n, o) of inputs (E, n, i): max(scale * (weights . input) + bias, floor).

    weights (E, o, w) are int8, and w is i rounded up to STRIDE. scales and biases are (E, o). The rest is float32. Each
    row of inputs is rounded to 14 bits or so, as integers multiply twice as fast as floats.
    """
    (count, rows, given), (units, width) = inputs.shape, weights.shape[1:]
    outputs, largest = np.empty((count, rows, units), np.float32), np.float32(min(2**15, 2**24 // width) - 1)
    steps, sizes, magnitudes = np.zeros((2, width), np.int16), np.empty(2, np.float32), inputs.view(np.int32)
    for e in range(count):
        for row in range(0, rows, 2):
            pair = row, min(row + 1, rows - 1)
            for k in range(2):
                peak, line = np.int32(np.float32(1e-20).view(np.int32)), np.uint32(pair[k])
                for i in range(given):  # positive floats sort as their bits do
                    peak = max(peak, np.int32(magnitudes[e, line, i] & 0x7FFFFFFF))
                sizes[k] = np.int32(peak).view(np.float32) / largest
                gain = np.float32(1) / sizes[k]
                source, target = inputs[e, line], steps[k]
                for i in range(given):
                    target[i] = np.float32(source[i] * gain + ROUNDER).view(np.int32)
            for unit in range(0, units, 4):
                four = unit, min(unit + 1, units - 1), min(unit + 2, units - 1), min(unit + 3, units - 1)
                a, b = (e * units + four[0]) * width, (e * units + four[1]) * width
                c, d = (e * units + four[2]) * width, (e * units + four[3]) * width
                xa = xb = xc = xd = ya = yb = yc = yd = every(0)
                for x in range(0, width, STRIDE):
                    y = x + width
                    prefetch(weights, a + 4 * x + AHEAD)
                    xa, ya = xa + pair_products(weights, a + x, steps, x), ya + pair_products(weights, a + x, steps, y)
                    xb, yb = xb + pair_products(weights, b + x, steps, x), yb + pair_products(weights, b + x, steps, y)
                    xc, yc = xc + pair_products(weights, c + x, steps, x), yc + pair_products(weights, c + x, steps, y)
                    xd, yd = xd + pair_products(weights, d + x, steps, x), yd + pair_products(weights, d + x, steps, y)
                sums = total(xa), total(xb), total(xc), total(xd), total(ya), total(yb), total(yc), total(yd)
                for k in range(8):
                    o = np.uint32(four[k & 3])
                    value = np.float32(sums[k]) * sizes[k >> 2] * scales[e, o] + biases[e, o]
                    outputs[e, np.uint32(pair[k >> 2]), o] = max(value, np.float32(floor))
    return outputs
