import numpy as np
import pytest

import fastlm
from fastlm.core.errors import ArgumentError, ConflictError, LandmarkError
from fastlm.review.protocol import Protocol


def test_a_draft_outlasts_the_server_and_inherited_points_keep_their_ties(tmp_path):
    protocol = Protocol(None, tmp_path / "mine.h5")
    farkas = {name: point for name, point, *_ in dict(protocol.open()["sets"])["farkas"]}
    picked = protocol.meet([30, -10, 0], [0, 0, -1])
    points = [("sto", farkas["sto"]), ("mole_l", picked["point"]), ("mole_r", picked["mirror"])]
    protocol.keep(points, "")
    with pytest.raises(ConflictError):
        protocol.keep([], "")
    again = Protocol(None, tmp_path / "mine.h5")
    revision = again.open()["draft"]["revision"]
    for wrong in ([*points, points[0]], [(" ", [0, 0, 0])]):
        with pytest.raises(LandmarkError):
            again.keep(wrong, revision)
    again.save("first", revision)
    again.save("second", revision)
    Protocol(None, tmp_path / "mine.h5").save("clinic", revision)
    model, shipped = fastlm.load_model(tmp_path / "mine.h5"), fastlm.load_model().landmark_set()
    assert [*model.landmark_sets] == ["clinic", "farkas", "ibug68"]
    assert np.allclose(model.landmark_set().on(model.template.vertices), [point for _, point in points], atol=1e-3)
    assert (model.landmark_set().vertices[0] == shipped.vertices[shipped.names.index("sto")]).all()


def test_no_file_of_the_users_is_replaced(tmp_path):
    fastlm.load_model().save(model := tmp_path / "model.h5")
    (tmp_path / "mine.draft.json").write_text('{"my": "notes"}')
    for path, output in ((model, model), (None, model), (model, tmp_path / "mine.h5")):
        with pytest.raises(ArgumentError):
            Protocol(path, output)
