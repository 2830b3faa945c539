"""The whole recipe at a tiny effort, on a head model that is made from the shipped one."""

import numpy as np
import pytest
from click.testing import CliRunner
from pykdtree.kdtree import KDTree

import fastlm
from fastlm.geometry.mesh import Mesh
from fastlm.recipe import stages
from fastlm.recipe.__main__ import main
from fastlm.simulation import simulate
from fastlm.simulation.clutter import whole_head

EXPRESSIONS = ["jawOpen", "mouthSmile", "eyeBlink"]


def run(folder, *more):
    options = {"--ict": "heads.npz", "--work": "work", "-o": "model.h5"}
    arguments = [word for option, name in options.items() for word in (option, str(folder / name))]
    return CliRunner().invoke(main, [*arguments, "--effort", "0.004", "-j", "1", *more], catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, shipped = tmp_path_factory.mktemp("recipe"), fastlm.load_model()
    head = whole_head(Mesh.of(shipped.template.vertices, shipped.template.triangles), np.random.default_rng(0))
    nearest = KDTree(shipped.template.vertices).query(head.vertices)[1]
    identity, expression = (
        0.6 * modes[:, nearest] for modes in (shipped.shape.modes[:20], shipped.shape.expressions[:3])
    )
    arrays = {"identity": identity, "expression": expression, "expression_names": EXPRESSIONS}
    np.savez(folder / "heads.npz", mean=head.vertices, triangles=head.triangles, **arrays)
    assert run(folder).exit_code == 0
    return folder


def test_the_model_has_every_stage_and_the_shipped_names(folder):
    model, shipped = fastlm.load_model(folder / "model.h5"), fastlm.load_model()
    assert model.methods == shipped.methods and model.calibration and model.classifier
    for name, ours in model.landmark_sets.items():
        theirs = shipped.landmark_set(name)
        assert ours.names == theirs.names
        apart = np.linalg.norm(ours.on(model.template.vertices) - theirs.on(shipped.template.vertices), axis=1)
        assert np.median(apart) < 0.5


def test_the_model_landmarks_a_stranger_given_hints(folder):
    made = simulate(fastlm.load_model(), 3, resolution=2.0)
    hints = {name: made.landmarks[name] for name in ("ex_l", "ex_r", "prn", "gn")}
    result = fastlm.detect(made.scan, model=folder / "model.h5", hints=hints)
    assert np.linalg.norm(result.landmarks.points - made.landmarks.points, axis=1).mean() < 5
    assert np.isfinite(list(result.uncertainty.values())).all()


def test_a_second_run_resumes_to_the_same_model(folder, monkeypatch):
    first = fastlm.load_model(folder / "model.h5").digest
    monkeypatch.setattr(stages, "learn_shapes", lambda *_: pytest.fail("a stage ran again"))
    assert run(folder).exit_code == 0 and fastlm.load_model(folder / "model.h5").digest == first
