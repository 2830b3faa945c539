import pytest

import fastlm
from fastlm.simulation import simulate


@pytest.fixture(scope="session")
def simulated():
    return simulate(fastlm.load_model(), 0, resolution=1.8)


@pytest.fixture(scope="session")
def plain(simulated):
    """The result on the simulated scan as it is."""
    return fastlm.detect(simulated.scan)
