from dataclasses import replace

import numpy as np
import pytest

import fastlm
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.simulation.capture import INVENTED, OUTSIDE, SEEN
from fastlm.simulation.damage import TRAINED, damaged
from fastlm.simulation.mouth import lip_rows


@pytest.fixture(scope="module")
def lips():
    template = fastlm.load_model().template
    return lip_rows(Mesh(template.vertices, template.triangles))


def gaps(made):
    closest = SurfaceIndex(Mesh.of(made.scan.vertices, made.scan.triangles)).closest(made.dense, 60)
    return np.linalg.norm(closest.points - made.dense, axis=1)


def test_the_lips_rows_run_from_corner_to_corner(lips):
    model = fastlm.load_model()
    rows = dict(zip(model.landmark_set().names, model.landmark_set().vertices[:, 0], strict=True))
    assert lips[:, [0, lips.shape[1] // 2, -1]].tolist() == [
        [rows[name] for name in ("ch_r", lip, "ch_l")] for lip in ("sts", "sti")
    ]


@pytest.mark.parametrize("kind", ["reshaped", *TRAINED])
def test_the_truth_stays_on_the_skin_that_is_left_and_off_the_rest(simulated, lips, kind):
    on_skin = replace(simulated, dense_visibility=np.where(gaps(simulated) < 0.5, SEEN, OUTSIDE))
    made = damaged(on_skin, kind, lips, np.random.default_rng(2))
    assert np.percentile(gaps(made)[made.seen], 99) < 2.5
    if kind in ("cap", "cut", "hole", "filled hole", "smear"):
        lost = on_skin.seen & np.isin(made.dense_visibility, (INVENTED, OUTSIDE))
        assert lost.any() and np.median(gaps(made)[lost]) > 1
