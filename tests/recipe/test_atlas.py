import numpy as np

import fastlm
from fastlm.recipe.binding import make_atlas
from fastlm.recipe.sources import read_ict


def test_the_recipe_gives_the_shipped_template_row_for_row(data):
    """Or the true dense points of simulated heads would not be those that detection finds."""
    atlas, shipped = make_atlas(read_ict(data / "populations" / "ict_facekit.npz")), fastlm.load_model().template
    assert np.abs(atlas.vertices - shipped.vertices).max() < 0.05
    assert np.array_equal(atlas.triangles, shipped.triangles) and np.array_equal(atlas.mirror, shipped.mirror)
