"""`pytest benchmarks`: times to compare between commits, with --benchmark-autosave and --benchmark-compare."""

import pytest

import fastlm
from fastlm.simulation import simulate


@pytest.mark.parametrize("method", ["auto", "dense", "sfam"])
@pytest.mark.parametrize("resolution", [3.0, 1.2])
def test_detect(benchmark, method, resolution):
    scan = simulate(fastlm.load_model(), 0, resolution=resolution).scan
    fastlm.detect(scan, method=method)
    assert benchmark(fastlm.detect, scan, method=method).status == "ok"
