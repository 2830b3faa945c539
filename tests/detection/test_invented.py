"""Surface that an exporter made up is not skin."""

import numpy as np
import pytest

import fastlm
from fastlm.detection.pipeline import fit_face
from fastlm.detection.pose.face import find_face
from fastlm.detection.quality.uncertainty import is_seen
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.measuring import measure
from fastlm.simulation import Head
from fastlm.simulation.damage import decimated
from fastlm.simulation.mouth import lip_rows, with_dropped_jaw


@pytest.fixture(scope="module", params=["simulated", "cliniface.obj", "meshmonk_face.obj"])
def head(request, simulated):
    """A scan in its face frame, with its own result for a truth."""
    real = request.param != "simulated"
    scan = fastlm.read_scan(request.getfixturevalue("data") / "scans" / request.param) if real else simulated.scan
    result = fastlm.detect(scan)
    marks = fastlm.Landmarks(result.landmarks.names, move(result.pose, result.landmarks.points))
    return Head(Mesh.of(move(result.pose, scan.vertices), scan.triangles), move(result.pose, result.dense), marks)


def detect(vertices, triangles):
    return fastlm.detect(fastlm.Scan(vertices, triangles), units="mm")


def error(result, head, name):
    return np.linalg.norm(result.landmarks[name] - head.landmarks[name])


@pytest.mark.parametrize(("name", "axis", "sign", "depth"), [("prn", 2, 1, 6), ("gn", 1, -1, 9)])
def test_a_cap_is_not_seen_and_gives_no_measure(head, name, axis, sign, depth):
    vertices = head.mesh.vertices.copy()
    vertices[:, axis] = sign * np.minimum(sign * vertices[:, axis], sign * head.landmarks[name][axis] - depth)
    result = detect(vertices, head.mesh.triangles)
    assert result.visibility[name] == "outside" and result.visibility["ex_l"] == "seen"
    table = measure(result)
    resting = [name in one.landmarks for one in table.measures]
    assert any(resting) and np.isnan(table.values[0, resting]).all()


def test_the_radius_of_a_nose_tip_in_a_hole_holds_the_true_tip(head):
    kept = np.linalg.norm(head.mesh.vertices - head.landmarks["prn"], axis=1) > 14
    result = detect(head.mesh.vertices, head.mesh.triangles[kept[head.mesh.triangles].all(axis=1)])
    assert result.visibility["prn"] == "outside" and error(result, head, "prn") < result.uncertainty["prn"] < 10


@pytest.mark.parametrize(("gap", "seen"), [(0, True), (12, False)])
def test_the_point_between_the_lips_needs_both_only_if_they_are_parted(simulated, gap, seen):
    model = fastlm.load_model()
    fit, sto = fit_face(find_face(simulated.scan, model.pose_estimator), model), model.landmark_set()
    sto = sto.take([sto.names.index("sto")])
    upper, lower = sto.vertices[0, :2]
    fit.points[lower], fit.seen[upper], fit.seen[lower] = fit.points[upper] - [0, 1 + gap, 0], True, False
    assert is_seen(fit, sto).tolist() == [seen]


def test_a_head_that_is_cut_below_the_nose_is_found(head):
    upper = head.mesh.vertices[head.mesh.triangles, 1].mean(axis=1) > head.landmarks["sn"][1] - 3
    result = detect(head.mesh.vertices, head.mesh.triangles[upper])
    assert np.mean([error(result, head, name) for name in ("en_l", "en_r", "ex_l", "ex_r")]) < 1.5
    assert {result.visibility[name] for name in ("ls", "li", "ch_l", "ch_r")} == {"outside"}


@pytest.mark.parametrize("filled", [False, True])
def test_the_lips_of_a_wide_open_mouth_are_found(head, filled):
    template = fastlm.load_model().template
    lips = lip_rows(Mesh(template.vertices, template.triangles))
    opened = with_dropped_jaw(head, lips, 40, np.random.default_rng(0), filled=filled)
    result = detect(opened.mesh.vertices, opened.mesh.triangles)
    assert max(error(result, opened, name) for name in ("ls", "li")) < 3


def test_a_coarse_scan_is_flagged_as_that(head):
    coarse = decimated(head.mesh, 9, np.random.default_rng(0))
    assert "too_coarse" in [reason.code for reason in detect(coarse.vertices, coarse.triangles).reasons]
