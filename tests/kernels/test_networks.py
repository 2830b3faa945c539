import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlm.core.errors import ModelError
from fastlm.detection.constraints import inverted
from fastlm.model.network import Layer, Network, Runner
from fastlm.recipe.learning import Learner
from fastlm_kernels.adam import MEMORY, MOMENTUM, adam_step


@given(st.integers(1, 3), st.integers(0, 5), st.integers(1, 70), st.integers(1, 9))
def test_a_layer_is_a_matrix_product_to_within_its_rounding(networks, rows, inputs, units):
    rng = np.random.default_rng(inputs)
    values, weights, biases = (
        rng.normal(size=(networks, *shape)) for shape in ((rows, inputs), (inputs, units), (units,))
    )
    layer = Layer.of(weights, biases)
    rounded = (layer.weights * layer.scales[..., None]).swapaxes(1, 2)
    assert np.abs(rounded - weights).max() <= np.abs(weights).max() / 250
    step = np.abs(values).max(initial=0) / (2**15 - 1)  # of the inputs
    expected = values @ rounded + biases[:, None]
    assert Runner(layer)(values) == pytest.approx(expected, abs=step / 2 * np.abs(rounded).sum(axis=1).max() + 1e-5)


def test_a_network_has_rectifiers_between_its_layers():
    rng = np.random.default_rng(0)
    layers = [
        Layer.of(rng.normal(size=(2, *shape)), rng.normal(size=(2, shape[1]))) for shape in ((20, 9), (9, 33), (33, 3))
    ]
    expected = inputs = rng.normal(size=(2, 3, 20))
    for layer, floor in zip(layers, (0, 0, -np.inf), strict=True):
        expected = (expected @ layer.weights.swapaxes(1, 2) * layer.scales[:, None] + layer.biases[:, None]).clip(floor)
    assert Network(*layers)(inputs) == pytest.approx(expected, abs=0.01)


def test_the_widest_sums_do_not_overflow():
    assert Runner(Layer.of(np.ones((1, 1575, 1)), np.zeros((1, 1))))(np.full((1, 1, 1575), -2.0)) == pytest.approx(
        -3150, 1e-4
    )


def test_a_layer_of_another_size_never_reaches_the_kernel():
    layer = Layer.of(np.ones((1, 5, 2)), np.ones((1, 2)))
    with pytest.raises(ModelError, match="5 inputs"):
        Runner(layer)(np.ones((1, 3, 9)))
    with pytest.raises(ModelError, match="do not fit"):
        Runner(layer, layer)


def test_small_inverses_are_lapacks():
    roots = np.random.default_rng(0).normal(size=(4, 5, 3, 3))
    matrices = roots @ roots.swapaxes(-1, -2) + 0.01 * np.eye(3)
    assert inverted(matrices) == pytest.approx(np.linalg.inv(matrices))


def test_adam_follows_its_formula():
    rng = np.random.default_rng(0)
    values, mean, square = rng.random(9, np.float32), np.zeros(9, np.float32), np.zeros(9, np.float32)
    expected, first, second = values.astype(float), 0, 0
    for step in range(1, 6):
        gradient = rng.standard_normal(9, np.float32)
        adam_step(values, gradient, mean, square, step, 0.1, 0.05)
        first, second = MOMENTUM * first + (1 - MOMENTUM) * gradient, MEMORY * second + (1 - MEMORY) * gradient**2
        expected -= 0.1 * (0.05 * expected + first / (1 - MOMENTUM**step) / np.sqrt(second / (1 - MEMORY**step)))
    assert values == pytest.approx(expected, abs=1e-4)


def test_a_learner_fits_a_function_that_is_not_linear():
    rng = np.random.default_rng(0)

    def examples():
        inputs = rng.uniform(8, 12, (2, 128, 2)).astype(np.float32)
        return inputs, np.abs(inputs[..., :1] - inputs[..., 1:]) * [[[1]], [[-1]]]

    learner = Learner(examples()[0], (16, 16, 1), 400, rng, rate=0.01)
    for _ in range(400):
        inputs, targets = examples()
        learner.backward(learner.forward(inputs) - targets)
    inputs, targets = examples()
    assert np.abs(learner.network()(inputs) - targets).mean() < 0.1 * targets.std(axis=1).mean()
