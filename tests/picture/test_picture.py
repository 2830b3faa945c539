import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import fastlm
from fastlm.picture.faces import BACKGROUND, HEIGHT, LEFTS, marker_places, picture
from fastlm.picture.markers import MARKERS
from tests.reference.true_results import any_pose, face, hidden, result_of


def scan_of(result, **options):
    return fastlm.Scan(result.dense, result.triangles, **options)


def filled(image):
    return (np.asarray(image)[:HEIGHT] != BACKGROUND).any(axis=2)


def test_neither_pose_nor_unit_nor_size_nor_winding_changes_the_picture():
    plain, infant = result_of(face(0)), result_of(0.55 * face(0), any_pose(1, 1000))
    turned = fastlm.Scan(np.vstack([infant.dense, [np.nan] * 3]), infant.triangles[:, ::-1])
    first, second = (np.asarray(image, int) for image in (picture(scan_of(plain), plain), picture(turned, infant)))
    assert (np.abs(first - second).max(axis=2) > 3).mean() < 0.002
    assert 0.4 < filled(first).mean() < 0.8


def test_the_subjects_left_is_on_the_right_and_the_nose_tip_ends_each_profile():
    result = result_of(face(0))
    places = dict(zip(result.landmarks, marker_places(result).swapaxes(0, 1), strict=True))
    assert places["ex_r"][1, 0] < places["ex_l"][1, 0] and places["n"][1, 1] < places["gn"][1, 1]
    assert places["t_l"][0, 0] == places["t_r"][2, 0] == -1
    bare = filled(picture(None, replace(result, landmarks=fastlm.Landmarks([], []))))
    assert np.flatnonzero(bare[:, : LEFTS[1]].any(axis=0))[-1] == pytest.approx(places["prn"][0, 0], abs=4)
    assert LEFTS[2] + np.flatnonzero(bare[:, LEFTS[2] :].any(axis=0))[0] == pytest.approx(places["prn"][2, 0], abs=4)


def test_each_kind_of_landmark_has_its_own_marker():
    result = replace(hidden(result_of(face(0)), chk_l="covered", chk_r="outside"), manual=("fe_l",))
    pixels = np.asarray(picture(None, result), int)
    for name, kind in {"fe_r": "seen", "chk_l": "covered", "chk_r": "outside", "fe_l": "manual"}.items():
        x, y = marker_places(result)[1, result.landmarks.names.index(name)]
        around = pixels[y - 5 : y + 6, x - 5 : x + 6]
        assert [other for other, colour in MARKERS.items() if np.abs(around - colour).sum(axis=2).min() < 30] == [kind]


def test_a_point_cloud_is_drawn_as_a_surface():
    result = result_of(face(0))
    cloud, mesh = filled(picture(fastlm.Scan(result.dense), result)), filled(picture(scan_of(result), result))
    assert (cloud & mesh).sum() > 0.95 * (cloud | mesh).sum()


def test_colours_are_shown_on_request_and_on_their_own_side():
    result = result_of(face(0))
    scan = scan_of(result, colors=np.where(result.dense[:, :1] > 0, [200, 0, 0], [0, 0, 200]))
    x, y = marker_places(result)[1, result.landmarks.names.index("chk_l")]
    red, green, blue = picture(scan, result, color=True).getpixel((int(x), int(y) + 12))
    assert red > 130 and green == blue == 0
    assert min(picture(scan, result).getpixel((int(x), int(y) + 12))) > 60


def test_a_scan_with_no_result_fills_its_views_despite_a_stray_vertex():
    result = result_of(face(0), any_pose(0, 1000))
    assert filled(picture(fastlm.Scan(np.vstack([result.dense, [1e6, 0, 0]]), result.triangles))).mean() > 0.2


@pytest.mark.parametrize(
    "vertices", [np.empty((0, 3)), [[np.nan] * 3], [[1, 1, 1]] * 30, np.outer(range(40), [1, 2, 3])]
)
def test_what_is_no_surface_still_gives_a_picture(vertices):
    assert filled(picture(fastlm.Scan(vertices))).mean() < 0.03


def test_a_result_shows_in_a_notebook():
    result = result_of(face(0))
    assert Image.open(io.BytesIO(result._repr_png_())).tobytes() == picture(None, result).tobytes()


@pytest.mark.parametrize("skin", [(45, 32, 28), (140, 95, 70), (240, 210, 190)])
def test_any_skin_stands_out_from_the_background(skin):
    result = result_of(face(0))
    colors = np.tile(np.array(skin, np.uint8), (len(result.dense), 1))
    image = np.asarray(picture(fastlm.Scan(result.dense, result.triangles, colors), result, color=True), int)[:HEIGHT]
    on_face = (np.asarray(picture(None, result))[:HEIGHT] != BACKGROUND).any(axis=2)
    assert np.percentile(np.linalg.norm(image[on_face] - image[0, 0], axis=1), 5) > 80
