import io

import numpy as np
import pytest
from PIL import Image

import fastlm
from fastlm.picture import paint
from fastlm.picture.painting import UNSEEN, Key, Relief
from fastlm.picture.plots import figure_bytes


@pytest.fixture(scope="module")
def face():
    template = fastlm.load_model().template
    return fastlm.Scan(template.vertices, template.triangles)


def test_the_subjects_left_is_painted_on_the_right_of_a_page_wide_figure(face):
    figure = paint(face, np.sign(face.vertices[:, 0]), label=r"$\no$ formula", views=[0])
    image = Image.open(io.BytesIO(figure_bytes(figure)))
    assert image.width / image.info["dpi"][0] * 25.4 == pytest.approx(180, abs=0.2)
    (red, _, blue), (other_red, _, other_blue) = (
        image.getpixel((image.width // 2 + step, 200))[:3] for step in (100, -100)
    )
    assert red > 2 * blue and other_blue > 2 * other_red
    assert figure.axes[-1].get_xlim() == (-1, 1) and figure.axes[-1].get_xlabel() == r"$\no$ formula"


@pytest.mark.parametrize("options", [{"dpi": 60}, {"dpi": 150, "bbox_inches": "tight"}])
def test_the_face_is_upright_however_the_figure_is_saved(face, options):
    paint(face, np.sign(face.vertices[:, 1]), views=[0]).savefig(file := io.BytesIO(), **options)
    pixels = np.asarray(Image.open(file).convert("RGB"), float)
    top, bottom = (pixels[round(share * len(pixels)), pixels.shape[1] // 2] for share in (0.15, 0.65))
    assert top[0] > 2 * top[2] and bottom[2] > 2 * bottom[0]


def test_the_key_spans_the_values_with_round_ends():
    assert Key.of(np.array([-0.2, 1.7, np.nan])) == Key(-2, 2, "RdBu_r")
    assert Key.of(np.array([3.0, 41])) == Key(0, 50, "viridis")
    assert Key.of(np.full(2, np.nan)).colors(np.array([np.nan])).tolist() == [[110, 110, 110]]


@pytest.mark.parametrize("wrong", [{"values": [1, 2]}, {"limit": -1}, {"colormap": "nope"}, {"views": []}])
def test_a_wrong_call_is_refused(face, wrong):
    with pytest.raises(fastlm.ArgumentError, match=next(iter(wrong))):
        paint(face, **{"values": face.vertices[:, 0], **wrong})


def test_a_hole_in_the_skin_is_grey_and_not_the_white_of_zero(face):
    around = np.linalg.norm(face.vertices, axis=1) < 15  # the nose's tip
    relief = Relief(face.vertices, face.triangles[~around[face.triangles].any(axis=1)])
    image = relief.image(np.ones(len(around)), Key.of(np.ones(1), 1))
    middle = image[len(image) // 4 : -len(image) // 4, image.shape[1] // 2]
    assert (middle == UNSEEN).all(axis=1).sum() > 20 and middle.min(axis=1).max() < 255 == image[0, 0, 0]
