import numpy as np
import pytest

from fastlm.training.radii import added_radii


@pytest.mark.parametrize("scans", [6, 60])
@pytest.mark.parametrize("known", [0, 1.2])
def test_the_radius_holds_nine_in_ten_new_errors(scans, known):
    rng, held = np.random.default_rng(scans), []
    for _ in range(60):
        spreads = rng.uniform(0.6, 2, 12)
        errors = np.linalg.norm(rng.normal(size=(scans + 50, 12, 3)), axis=2) * spreads
        added = added_radii(errors[:scans], np.ones((scans, 12), bool), np.full((scans, 12), known))
        held.append(errors[scans:] <= np.hypot(added[0], known))
    assert 0.88 < np.mean(held) < 0.93
