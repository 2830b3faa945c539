import numpy as np
from PIL import Image

from fastlm_kernels.pixel_weights import pixel_weights
from fastlm_kernels.pixels import look_up, stamp


def test_tones_fill_their_place_only():
    rng, pixels = np.random.default_rng(0), np.zeros((5, 9), np.uint32)
    tones, palette = rng.integers(256, size=(4, 3), dtype=np.uint8), rng.integers(1, 2**32, 256, np.uint32)
    look_up(tones, palette, pixels, 2)
    np.testing.assert_array_equal(pixels, np.pad(palette[tones], ((0, 1), (2, 4))))


def test_stamps_lie_as_pillow_pastes_them_over_each_other_and_the_edges():
    rng = np.random.default_rng(0)
    pixels, stamps = (rng.integers(256, size=shape, dtype=np.uint8) for shape in ((12, 15, 4), (3, 5, 5, 4)))
    places, image = rng.integers([-6, -6, 0], [17, 14, 3], (40, 3)), Image.fromarray(pixels[..., :3])
    for left, top, kind in places.tolist():
        image.paste(Image.fromarray(stamps[kind, ..., :3]), (left, top), Image.fromarray(stamps[kind, ..., 3]))
    stamp(pixels, stamps, places)
    np.testing.assert_array_equal(pixels[..., :3], image)


def test_a_pixels_weights_lead_from_its_triangles_corners_back_to_it():
    seen = np.array([[-1.0, -1, 0], [9, -0.5, 1], [-0.5, 8, 2]])
    triangles, owner = np.int32([[0, 1, 2], [2, 1, 0]]), np.int32([[0, 1, -1, 0], [-1, 0, 1, 1], [1, -1, -1, 0]])
    places = np.einsum("nc,nca->na", pixel_weights(seen, triangles, owner), seen[triangles[owner[owner >= 0]], :2])
    np.testing.assert_allclose(places, np.argwhere(owner >= 0)[:, ::-1], atol=1e-5)
