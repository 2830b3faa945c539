import numpy as np
import pytest

import fastlm
from fastlm.geometry.transforms import move
from fastlm.simulation import simulate

ROUGH = {"ex_l": [3, -2, 1], "ex_r": [-2, 3, 0], "prn": [1, 4, -2]}


def rough(marks):
    return {name: marks[name] + error for name, error in ROUGH.items()}


@pytest.fixture(scope="module")
def lap(simulated):
    """A scan of two faces, one of an infant's size, and the true landmarks of each."""
    other = simulate(fastlm.load_model(), 2, resolution=2.0)
    place = (
        np.linalg.inv(simulated.pose)
        @ np.array([[0.65, 0, 0, 70], [0, 0.65, 0, -230], [0, 0, 0.65, 130], [0, 0, 0, 1]])
        @ other.pose
    )
    vertices = np.vstack([simulated.scan.vertices, move(place, other.scan.vertices)])
    triangles = np.vstack([simulated.scan.triangles, other.scan.triangles + len(simulated.scan.vertices)])
    return fastlm.Scan(vertices, triangles), [
        simulated.landmarks,
        fastlm.Landmarks(other.landmarks.names, move(place, other.landmarks.points)),
    ]


def test_a_second_face_asks_for_review(lap):
    assert any("more than one face" in reason for reason in fastlm.detect(lap[0]).reasons)


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("keyword", ["hints", "pinned"])
def test_hints_and_pins_choose_between_faces(lap, which, keyword):
    scan, truth = lap[0], lap[1][which]
    given = rough(truth) if keyword == "hints" else {name: truth[name] for name in ROUGH}
    result = fastlm.detect(scan, units="mm", **{keyword: given})
    assert np.linalg.norm(result.landmarks.points - truth.points, axis=1).mean() < 2
    assert keyword == "pinned" or result.status == "ok"


def test_hints_rescue_a_face_that_is_not_found(simulated):
    # A floor of two hundred square metres, joined to the head, leaves the face too small a share of the surface.
    rows, columns = np.indices((300, 300)).reshape(2, -1)
    cells = (rows * 300 + columns)[(rows < 299) & (columns < 299)] + len(simulated.scan.vertices)
    lowest = simulated.scan.vertices[:, 1].argmin()
    floor = np.column_stack([rows * 50 - 7500, 0 * rows, columns * 50 - 7500]) + simulated.scan.vertices[lowest]
    triangles = np.vstack([simulated.scan.triangles, cells[:, None] + [0, 1, 300], cells[:, None] + [1, 301, 300]])
    triangles[triangles == len(simulated.scan.vertices) + 150 * 301] = lowest
    scan = fastlm.Scan(np.vstack([simulated.scan.vertices, floor]), triangles)
    with pytest.raises(fastlm.NoFaceError, match="hints"):
        fastlm.detect(scan)
    result = fastlm.detect(scan, hints=rough(simulated.landmarks))
    assert np.linalg.norm(result.landmarks.points - simulated.landmarks.points, axis=1).mean() < 1.5
    assert result.status == "ok"


def test_a_pin_stays_put_and_draws_its_neighbours_along(simulated, plain):
    pin = plain.landmarks["nl_l"] + 4 * plain.pose[1, :3]
    result = fastlm.detect(simulated.scan, pinned={"nl_l": pin, "prn": [np.nan] * 3})
    assert np.array_equal(result.landmarks["nl_l"], pin) and result.manual == ("nl_l",)
    moved, away = np.linalg.norm(result.dense - plain.dense, axis=1), np.linalg.norm(plain.dense - pin, axis=1)
    assert moved[away < 5].mean() > 2.5 and moved[away > 70].mean() < 0.1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"hints": {"prn": [0, 0, 0], "n": [0, 1, 0], "nobody": [1, 0, 0]}}, "three or more known"),
        ({"hints": {"prn": [0, 3, 0], "ex_l": [0, 1, 0], "ex_r": [0, 2, 0]}}, "one line"),
        ({"hints": {"prn": [9e3, 0, 0], "ex_l": [9045, 30, -40], "ex_r": [8955, 30, -40]}}, "off the scan"),
        ({"hints": [[0, 0, 0]]}, "mapping"),
        ({"pinned": {"prm": [0, 0, 0]}}, "near matches: prn"),
        ({"pinned": {"prn": [5e3, 0, 0]}}, "off the head"),
    ],
)
def test_help_that_cannot_be_used_names_the_scan_and_the_cause(simulated, given, message):
    with pytest.raises(fastlm.FastlmError, match=f"simulated scan: .*{message}"):
        fastlm.detect(simulated.scan, **given)


@pytest.mark.parametrize("keyword", ["hints", "pinned"])
@pytest.mark.parametrize("code", [9999, -999, -1, 0])
def test_a_missing_point_code_steers_nothing(simulated, keyword, code):
    given = {name: simulated.landmarks[name] for name in ROUGH}
    plain, coded = (fastlm.detect(simulated.scan, **{keyword: marks}) for marks in (given, given | {"gn": [code] * 3}))
    assert coded.landmarks == plain.landmarks and "gn" not in coded.manual
