"""The template and its shape model, from the true dense points of many heads."""

import numpy as np

from fastlm.model import ShapeModel, Template
from fastlm.recipe.lessons import SHAPES
from fastlm.recipe.population import EXPRESSIONS, Population
from fastlm.surface.pose import FLIP
from fastlm_kernels.arrays import Floats

IDENTITY_MODES, EXPRESSION_MODES = 150, 26


def learn_shapes(population: Population, count: int) -> tuple[Template, ShapeModel]:
    """The template is the mean adult face. The modes span all ages, measured from it."""
    atlas, rng = population.atlas, np.random.default_rng(SHAPES)
    faces = np.array([population.anyone(rng, "neutral").dense for _ in range(count)]) - atlas.vertices
    changes = []
    for number in range(count // 4):
        source, expression = rng.choice(list(population.sources)), rng.choice(list(EXPRESSIONS))
        pair = [
            population.head(np.random.default_rng([SHAPES, number]), source, name) for name in (expression, "neutral")
        ]
        changes.append(pair[0].dense - pair[1].dense)
    modes, expressions = (
        _components(np.concatenate([offsets, offsets[:, atlas.mirror] * FLIP]), kept, rng)
        for offsets, kept in ((faces, IDENTITY_MODES), (np.array(changes), EXPRESSION_MODES))
    )
    return Template.of(atlas.vertices, atlas.triangles, atlas.mirror), ShapeModel.of(modes, expressions)


def _components(offsets: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The leading principal axes about zero, each one standard deviation long, by randomised subspace iteration."""
    rows = offsets.reshape(len(offsets), -1).astype(np.float32)
    basis = rng.standard_normal((len(rows), count + 40), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(rows @ np.linalg.qr(rows.T @ basis)[0])[0]
    _, spread, axes = np.linalg.svd(basis.T @ rows, full_matrices=False)
    return (axes[:count] * spread[:count, None] / np.sqrt(len(rows))).reshape(-1, *offsets.shape[1:])
