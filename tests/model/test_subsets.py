"""The landmark sets that other programs ask for by name."""

from dataclasses import replace

import numpy as np
import pytest

import fastlm


def on_mean_face(model, name):
    points = model.landmark_set(name)
    return dict(zip(points.names, points.on(model.template.vertices), strict=True))


def test_the_sets_have_their_published_order():
    model = fastlm.load_model()
    ibug, flame, now = (np.array([*on_mean_face(model, name).values()]) for name in ("ibug68", "flame51", "now7"))
    np.testing.assert_array_equal(flame, ibug[17:])
    np.testing.assert_allclose(now, flame[[19, 22, 25, 28, 16, 31, 37]], atol=1e-3)
    eeg = on_mean_face(model, "eeg")
    assert list(eeg) == ["Nz", "LPA", "RPA"]
    assert eeg["LPA"][0] > 55 and eeg["RPA"][0] < -55 and abs(eeg["Nz"][0]) < 0.1  # x is to the subject's left


def test_they_are_the_points_of_the_default_result(simulated, plain):
    result = fastlm.detect(simulated.scan, landmark_set="eeg")
    np.testing.assert_allclose(result.landmarks.points, [plain.landmarks[name] for name in ("n", "t_l", "t_r")])
    assert result.uncertainty["LPA"] == pytest.approx(plain.uncertainty["t_l"])


def test_they_follow_a_model_and_are_no_part_of_it(tmp_path):
    shipped = fastlm.load_model()
    own = shipped.with_landmarks(fastlm.Landmarks(["tip"], [on_mean_face(shipped, "farkas")["prn"]]), "eeg")
    assert own.landmark_set("eeg").names == ("tip",) and len(own.landmark_set("flame51").names) == 51
    assert not {"flame51", "now7"} & own.landmark_sets.keys()
    bare = replace(shipped, landmark_sets={"ibug68": shipped.landmark_sets["ibug68"]})
    with pytest.raises(fastlm.ArgumentError, match=r"it has ibug68, flame51$"):
        bare.landmark_set("eeg")
