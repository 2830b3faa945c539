"""Training a stack of small perceptrons."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from fastlm.model.network import Layer, Network, Runner
from fastlm_kernels.adam import adam_step
from fastlm_kernels.arrays import Floats

WARM_UP = 0.03  # of the steps
LEAST_SPREAD = 0.12  # of an input, so that one that hardly varies in training is not magnified


class Learner:
    """Call `forward`, then `backward` with the loss's gradient, `steps` times."""

    def __init__(
        self,
        examples: Floats,
        widths: tuple[int, int, int],
        steps: int,
        rng: np.random.Generator,
        rate: float = 2e-3,
        decay: float = 0.05,
    ) -> None:
        """`examples` (networks, n, inputs) set how the inputs are standardised."""
        self._centre = examples.mean(axis=1, keepdims=True)
        self._gain = 1 / np.hypot(examples.std(axis=1, keepdims=True), np.float32(LEAST_SPREAD))
        count, sizes = len(examples), (examples.shape[2], *widths)
        self._weights = [
            rng.standard_normal((count, a, b), np.float32) * np.float32(a**-0.5) for a, b in pairwise(sizes)
        ]
        self._weights[-1] *= 0.3
        self._biases = [np.zeros((count, 1, width), np.float32) for width in widths]
        self._moments = [np.zeros((2, array.size), np.float32) for array in self._weights + self._biases]
        self._steps, self._step, self._rate, self._decay = steps, 0, rate, decay

    def forward(self, inputs: Floats) -> Floats:
        """Outputs (networks, n, outputs). The inputs (networks, n, inputs) are overwritten."""
        inputs -= self._centre
        inputs *= self._gain
        self._layers = [inputs]
        for weights, biases in zip(self._weights, self._biases, strict=True):
            values = self._layers[-1] @ weights
            values += biases
            self._layers.append(values if weights is self._weights[-1] else np.maximum(values, 0, out=values))
        return self._layers[-1]

    def backward(self, gradient: Floats) -> None:
        self._step += 1
        progress = self._step / self._steps
        rate = self._rate * min(progress / WARM_UP, 1.005 - progress)
        gradient = gradient.astype(np.float32) / np.float32(gradient.shape[1])
        for layer in (2, 1, 0):
            of_weights, of_biases = self._layers[layer].swapaxes(1, 2) @ gradient, gradient.sum(axis=1)
            if layer:
                gradient = gradient @ self._weights[layer].swapaxes(1, 2)
                gradient *= self._layers[layer] > 0
            for values, slopes, (mean, square), decay in (
                (self._weights[layer], of_weights, self._moments[layer], self._decay),
                (self._biases[layer], of_biases, self._moments[3 + layer], 0.0),
            ):
                adam_step(values.ravel(), slopes.ravel(), mean, square, self._step, rate, decay)

    def network(self) -> Network:
        """What has been learned, for inputs that are not standardised."""
        first = Layer.of(self._weights[0] * self._gain.swapaxes(1, 2), 0 * self._biases[0][:, 0])
        first = replace(first, biases=(self._biases[0] - Runner(first)(self._centre))[:, 0])
        others = (Layer.of(self._weights[layer], self._biases[layer][:, 0]) for layer in (1, 2))
        return Network(first, *others)
