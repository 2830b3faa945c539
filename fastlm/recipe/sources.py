"""The two head models that training draws on: ICT-FaceKit and Anny."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from fastlm.core.errors import ModelError
from fastlm.recipe.anny_package import anny_arrays
from fastlm_kernels.arrays import Floats, Ints

# ICT's vertices come part by part: skin, then sockets, gums, teeth and eyeballs, then lashes and rendering helpers.
ICT_SKIN, ICT_SCANNABLE = 11248, 24591
ICT_IDENTITIES = 100
CHILDHOOD = ((0, 18), (0.5, 1))  # years, and the share of the differences between adults that shows by then
ANNY_PACKAGE = Path("package")
ANNY_EYES = (4, 5)


@dataclass(frozen=True, eq=False)
class Source:
    """A head model, in mm, with its mean's nose tip at the origin."""

    name: str
    mean: Floats  # (V, 3)
    triangles: Ints  # what a scanner could see
    skin: Ints  # the triangles that landmarks may lie on
    expression_names: tuple[str, ...]
    # (a generator, or None for the typical head; years; sex, from 0, male, to 1; a weight for each expression)
    # -> the neutral head's vertices, and the expression's offsets
    draw: Callable[[np.random.Generator | None, float, float, Floats], tuple[Floats, Floats]]


def _nose_tip(vertices: Floats) -> Floats:
    return vertices[vertices[:, 2].argmax()] * np.array([0, 1, 1], np.float32)


def _blend(weights: Floats, shapes: Floats) -> Floats:
    used = np.flatnonzero(weights)
    return np.tensordot(weights[used].astype(np.float32), shapes if len(used) == len(shapes) else shapes[used], 1)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise ModelError(f"{path}: no such file")
    with np.load(path) as file:
        return {name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in file.items()}


def read_ict(path: Path) -> Source:
    """From `ict_facekit.npz`, or from a clone of ICT-FaceKit."""
    data = _ict_clone(path) if path.is_dir() else _arrays(path)
    triangles = data["triangles"][data["triangles"].max(axis=1) < ICT_SCANNABLE]
    mean = (data["mean"] - _nose_tip(data["mean"]))[:ICT_SCANNABLE]
    identity, expression = (data[name][:, :ICT_SCANNABLE].copy() for name in ("identity", "expression"))
    skin, names = triangles[triangles.max(axis=1) < ICT_SKIN], tuple(data["expression_names"].tolist())
    return Source("ict", mean, triangles, skin, names, partial(_draw_ict, mean, identity, expression))


def _draw_ict(
    mean: Floats,
    identity: Floats,
    expression: Floats,
    rng: np.random.Generator | None,
    years: float,
    sex: float,
    weights: Floats,
) -> tuple[Floats, Floats]:
    spread = np.interp(years, *CHILDHOOD)
    return mean + (_blend(rng.normal(0, spread, len(identity)), identity) if rng else 0), _blend(weights, expression)


def _ict_clone(clone: Path) -> dict[str, np.ndarray]:
    """Upstream keeps each mode as a whole head, in cm, in an OBJ file of its own."""
    from fastlm.formats import read_scan

    folder = clone / "FaceXModel"
    neutral = read_scan(folder / "generic_neutral_mesh.obj")
    identities = [f"identity{number:03}" for number in range(ICT_IDENTITIES)]
    expressions = sorted({path.stem for path in folder.glob("*.obj")} - {"generic_neutral_mesh", *identities})

    def offsets(names: list[str]) -> Floats:
        return np.array(
            [10 * (read_scan(folder / f"{name}.obj").vertices - neutral.vertices) for name in names], np.float32
        )

    return {
        "mean": (10 * neutral.vertices).astype(np.float32),
        "triangles": np.asarray(neutral.triangles),
        "identity": offsets(identities),
        "expression": offsets(expressions),
        "expression_names": np.array(expressions),
    }


def read_anny(path: Path) -> Source:
    """From `anny_head.npz`, or from the installed package if the path is ANNY_PACKAGE. Its heads have any age."""
    data = anny_arrays() if path == ANNY_PACKAGE else _arrays(path)
    smooth = sparse.csr_matrix((data["subdiv_data"], data["subdiv_indices"], data["subdiv_indptr"]))
    tip, triangles = _nose_tip(smooth @ data["mean"]), data["subdiv_triangles"]
    skin, names = triangles[data["subdiv_triangle_part"] == 0], tuple(data["expression_names"].tolist())
    return Source("anny", smooth @ data["mean"] - tip, triangles, skin, names, partial(_draw_anny, data, smooth, tip))


def _draw_anny(
    data: dict[str, np.ndarray],
    smooth: sparse.csr_matrix,
    tip: Floats,
    rng: np.random.Generator | None,
    years: float,
    sex: float,
    weights: Floats,
) -> tuple[Floats, Floats]:
    def eye_distance(vertices: Floats) -> float:
        left, right = (vertices[data["vertex_part"] == eye].mean(axis=0) for eye in ANNY_EYES)
        return float(np.linalg.norm(left - right))

    def between(position: float, knots: int) -> Floats:
        return np.array([np.interp(position, np.linspace(0, 1, knots), row) for row in np.eye(knots)])

    stage = np.outer(between(1 - sex, 2), between(np.interp(years, data["age_years"], data["age_param"]), 4))
    muscle, weight, ancestry = (
        (rng.beta(3, 3), rng.beta(2, 2), rng.dirichlet([0.5] * 3)) if rng else (0.5, 0.5, np.full(3, 1 / 3))
    )
    build = np.outer(between(muscle, 3), between(weight, 3))
    head = data["base"].copy()
    for name, shares in (("macro_ancestry", ancestry), ("macro_build", build)):
        head += _blend(np.multiply.outer(stage, shares).ravel(), data[name].reshape(-1, *head.shape))
    growth = eye_distance(head) / eye_distance(data["base"])
    # A slider has two shapes for each direction, one a side; -1 stands for none.
    slides = np.clip(rng.normal(0, 0.7 * data["slider_sd"]), -1, 1) if rng else 0 * data["slider_sd"]
    amounts = np.zeros(len(data["local"]) + 1)
    amounts[data["sliders"]] = np.maximum(np.outer(slides, [-1, -1, 1, 1]), 0)
    head += growth * _blend(amounts[:-1], data["local"])
    return smooth @ head - tip, smooth @ (growth * _blend(weights, data["expression"]))
