"""Many small networks, whose weights are bytes."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import (
    WIDTH,
    Lanes,
    as_ints,
    every,
    floats,
    load,
    most,
    pair_products,
    pair_sums,
    prefetch,
    store,
)

ROUNDER = np.float32(1.5 * 2**23)  # added to a small float, it leaves the nearest integer in the low bits
AHEAD = 4096  # bytes of weights that are on their way from memory
STRIDE = 2 * WIDTH  # inputs that one instruction takes


@inline
def _four_units(weights: Ints, a: int, steps: Ints) -> tuple[Lanes, Lanes]:
    """For each of the two rows of steps, its products with four rows of weights from place a, in two lanes each."""
    width = steps.shape[1]
    b, c, d = a + width, a + 2 * width, a + 3 * width
    xa = xb = xc = xd = ya = yb = yc = yd = every(0)
    for x in range(0, width, STRIDE):
        y = x + width
        prefetch(weights, a + 4 * x + AHEAD)
        xa, ya = xa + pair_products(weights, a + x, steps, x), ya + pair_products(weights, a + x, steps, y)
        xb, yb = xb + pair_products(weights, b + x, steps, x), yb + pair_products(weights, b + x, steps, y)
        xc, yc = xc + pair_products(weights, c + x, steps, x), yc + pair_products(weights, c + x, steps, y)
        xd, yd = xd + pair_products(weights, d + x, steps, x), yd + pair_products(weights, d + x, steps, y)
    return pair_sums(pair_sums(xa, xb), pair_sums(xc, xd)), pair_sums(pair_sums(ya, yb), pair_sums(yc, yd))


@inline
def _round_row(inputs: Floats, at: int, steps: Ints, k: int) -> np.float32:
    """Fill row k of steps from the inputs at a place, so that no sum of products overflows. Gives a step's size."""
    width, peak = steps.shape[1], every(1e-20)
    for i in range(at, at + width, WIDTH):
        peak = max(abs(load(inputs, i)), peak)
    size = most(peak) / np.float32(min(2**15, 2**24 // width) - 1)
    for i in range(0, width, WIDTH):
        store(steps, k * width + i, as_ints(load(inputs, at + i) / size + ROUNDER))
    return size


@kernel
def run_networks(layers: tuple[tuple[Ints, Floats, Floats], ...], inputs: Floats) -> Floats:
    """The outputs (E, n, o) of inputs (E, n, i), through layers with rectifiers between them.

    A layer has int8 weights (E, o, i), scales and biases (E, o): a unit gives scale * (weights . input) + bias. Each
    i is a multiple of STRIDE, and each o of 8. A row of inputs is rounded to 14 bits or so, as integers multiply twice
    as fast as floats.
    """
    count, rows = inputs.shape[:2]
    for depth, (weights, scales, biases) in enumerate(layers):
        units, width = weights.shape[1:]
        outputs, steps = np.empty((count, rows, units), np.float32), np.empty((2, width), np.int16)
        floor = 0 if depth + 1 < len(layers) else -np.inf
        for e in range(count):
            for x in range(e * rows, (e + 1) * rows, 2):
                y = min(x + 1, (e + 1) * rows - 1)
                x_size, y_size = _round_row(inputs, x * width, steps, 0), _round_row(inputs, y * width, steps, 1)
                for unit in range(0, units, WIDTH):
                    at = e * units + unit
                    low, high = _four_units(weights, at * width, steps), _four_units(weights, (at + 4) * width, steps)
                    scale, bias = load(scales, at), load(biases, at)
                    store(
                        outputs,
                        x * units + unit,
                        max(floats(pair_sums(low[0], high[0])) * x_size * scale + bias, floor),
                    )
                    store(
                        outputs,
                        y * units + unit,
                        max(floats(pair_sums(low[1], high[1])) * y_size * scale + bias, floor),
                    )
        inputs = outputs
    return inputs
