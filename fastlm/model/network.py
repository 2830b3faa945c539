"""The small networks of a model."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm.core.errors import ModelError
from fastlm_kernels.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer of each network in a stack. A weight is a byte, times its unit's scale."""

    weights: Ints  # (E, outputs, inputs)
    scales: Floats  # (E, outputs)
    biases: Floats  # (E, outputs)

    @staticmethod
    def of(weights: Floats, biases: Floats) -> "Layer":
        """From weights (E, inputs, outputs)."""
        scales = np.abs(weights).max(axis=1) / 127 + 1e-20
        rounded = np.rint(weights / scales[:, None]).swapaxes(1, 2)
        return Layer(np.ascontiguousarray(rounded, np.int8), scales.astype(np.float32), biases.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Network:
    """A stack of small perceptrons of one shape, with two hidden layers of rectifiers."""

    first: Layer
    second: Layer
    third: Layer

    def __call__(self, inputs: Floats) -> Floats:
        """Outputs (E, n, outputs) for inputs (E, n, inputs)."""
        return self._runner(inputs)

    @cached_property
    def _runner(self) -> "Runner":
        return Runner(self.first, self.second, self.third)

    def __reduce__(self) -> tuple[object, ...]:
        return Network, (self.first, self.second, self.third)  # without the runner's compiled code


class Runner:
    """Some layers, checked, and widened with zeros to the sizes that the kernel takes."""

    def __init__(self, *layers: Layer) -> None:
        from fastlm_kernels.networks import STRIDE, run_networks  # here, so that reading a model loads no Numba

        def widened(array: Any) -> Any:
            spare = [(0, 0), *((0, -side % STRIDE) for side in array.shape[1:])]
            return np.pad(array, spare) if any(after for _, after in spare) else array

        if any(after.weights.shape[::2] != before.weights.shape[:2] for before, after in pairwise(layers)):
            raise ModelError("the layers of one of the model's networks do not fit together")
        (self._count, _, self._width), self._units = layers[0].weights.shape, layers[-1].weights.shape[1]
        self._layers = tuple((widened(one.weights), widened(one.scales), widened(one.biases)) for one in layers)
        self._kernel = run_networks

    def __call__(self, inputs: Floats) -> Floats:
        count, rows, width = inputs.shape
        if (count, width) != (self._count, self._width):
            raise ModelError(f"the model has {self._count} networks of {self._width} inputs, not {count} of {width}")
        if spare := self._layers[0][0].shape[2] - width:
            inputs = np.concatenate([inputs, np.zeros((count, rows, spare), np.float32)], axis=2)
        return self._kernel(self._layers, np.ascontiguousarray(inputs, np.float32))[..., : self._units].copy()
