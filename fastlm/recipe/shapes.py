"""The template and its shape model, from the true dense points of many heads."""

import numpy as np

from fastlm.geometry.pca import principal_modes
from fastlm.geometry.transforms import FLIP
from fastlm.model import ShapeModel, Template
from fastlm.recipe.population import EXPRESSIONS, Population
from fastlm.recipe.samples import SHAPES
from fastlm.simulation.mouth import with_dropped_jaw

IDENTITY_MODES, EXPRESSION_MODES = 150, 40
DROPPED = 0.1  # the share of expressions that are a bare turn of the jaw, which no blend shape quite gives


def learn_shapes(population: Population, count: int) -> tuple[Template, ShapeModel]:
    """The template is the mean adult face. The modes span all ages, measured from it."""
    atlas, rng = population.atlas, np.random.default_rng(SHAPES)
    faces = np.array([population.anyone(rng, "neutral").dense for _ in range(count)]) - atlas.vertices
    changes = []
    for number in range(count // 2):
        source, expression = rng.choice(list(population.sources)), rng.choice([*EXPRESSIONS, "grimace", "grimace"])
        pair = [
            population.head(np.random.default_rng([SHAPES, number]), source, name) for name in (expression, "neutral")
        ]
        if rng.random() < DROPPED:
            pair[0] = with_dropped_jaw(pair[1], population.lips, rng.uniform(10, 50), rng)
        changes.append(pair[0].dense - pair[1].dense)
    modes, expressions = (
        principal_modes(np.concatenate([offsets, offsets[:, atlas.mirror] * FLIP], dtype=np.float32), kept)
        / np.sqrt(2 * len(offsets))
        for offsets, kept in ((faces, IDENTITY_MODES), (np.array(changes), EXPRESSION_MODES))
    )
    return Template.of(atlas.vertices, atlas.triangles, atlas.mirror), ShapeModel.of(modes, expressions)
