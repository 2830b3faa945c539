"""The arrays of Anny's head, made from the MakeHuman assets in the `anny` package."""

import json
import re
import warnings
from importlib import metadata
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

from fastlm.core.errors import ModelError
from fastlm_kernels.arrays import Floats, Ints

VERSION = "0.6.2"  # the places in landmarks.toml hold for this release's mesh and shapes
MM_PER_UNIT = 100  # MakeHuman works in decimetres, on our axes

# Parts are numbered from the skin, 0, through the body's cavities, and then through the meshes that lie inside it.
CAVITIES = ("mouth_cavity", "eye_cavity.L", "eye_cavity.R")
INNER_MESHES = ("helper-l-eye", "helper-r-eye", "helper-upper-teeth", "helper-lower-teeth", "helper-tongue")
EYES = (4, 5)
# The crop keeps the neck and the slope of the shoulders: mm below the neck's joint, and mm to each side of it.
BELOW_NECK, BESIDE_NECK = 50, 120

SEXES, AGES = ("female", "male"), ("baby", "child", "young", "old")
ANCESTRIES, LEVELS = ("african", "asian", "caucasian"), ("min", "average", "max")
# A seed's random numbers go to the sliders in this order, so another order gives other heads.
REGIONS = ("head", "forehead", "eyebrows", "eyes", "nose", "mouth", "chin", "cheek", "ears", "neck")
POSING = re.compile("head-angle|head-trans|neck-trans|measure-neck-height")  # these move the head, and do not shape it
# Standard deviations, as shares of a slider's range. They are our priors: Anny gives none.
FINE_SD, COARSE_SD, ASYMMETRY_SD = 0.3, 0.15, 0.12
COARSE = re.compile("-trans-|^head-scale|^neck-")  # sliders that shift a whole feature, or size the skull or the neck

# The mean is the average adult's head.
ADULT_YEARS = (18, 75)
MEAN_BUILD = np.outer([0.14, 0.72, 0.14], [0.19, 0.62, 0.19])  # shares of the levels of muscle and of weight
MEAN_AMOUNT = 0.25  # of a slider's SD, for each of its shapes: the two directions do not cancel


def anny_arrays() -> dict[str, np.ndarray]:
    """What `read_anny` takes from `anny_head.npz`, in mm from the point between the eyeballs."""
    folder = _data_folder()
    body, quads, quad_part = _head_of_body(folder)
    kept = np.unique(quads)
    quads = np.searchsorted(kept, quads)
    vertex_part = np.full(len(kept), quad_part.max())
    np.minimum.at(vertex_part, quads, quad_part[:, None])  # the rim of a cavity is skin

    def offsets(paths: list[Path]) -> Floats:
        return np.array([_target(path, len(body))[kept] for path in paths])

    def centred(shapes: Floats) -> Floats:
        return shapes - shapes[..., np.isin(vertex_part, EYES), :].mean(axis=-2, keepdims=True)

    def macro(pattern: str, *more: tuple[str, ...]) -> Floats:
        axes = (SEXES, AGES, *more)
        paths = [targets / "macrodetails" / f"{pattern.format(*words)}.target.gz" for words in product(*axes)]
        return centred(offsets(paths)).reshape(*map(len, axes), -1, 3)

    targets = folder / "mpfb2" / "targets"
    local, sliders, slider_sd = _sliders(targets)
    expressions = sorted((folder / "faceunits01" / "targets" / "faceunits").glob("*.target"), key=_name)
    smooth, triangles = _subdivision(quads)
    age_years, age_param = _ages(folder)
    arrays = {
        "base": centred(body[kept]),
        "vertex_part": vertex_part,
        "macro_ancestry": macro("{2}-{0}-{1}", ANCESTRIES),
        "macro_build": macro("universal-{}-{}-{}muscle-{}weight", LEVELS, LEVELS),
        "local": offsets(local),
        "sliders": sliders,
        "slider_sd": slider_sd,
        "expression": offsets(expressions),
        "expression_names": np.array([_name(path) for path in expressions]),
        "age_years": age_years,
        "age_param": age_param,
        "subdiv_data": smooth.data,
        "subdiv_indices": smooth.indices,
        "subdiv_indptr": smooth.indptr,
        "subdiv_triangles": triangles,
        "subdiv_triangle_part": np.repeat(quad_part, len(triangles) // len(quads)),
    }
    arrays["mean"] = _mean(arrays)
    return {name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in arrays.items()}


def _data_folder() -> Path:
    advice = 'pip install "fastlm[recipe]"'
    try:
        package = metadata.distribution("anny")
    except metadata.PackageNotFoundError:
        raise ModelError(f"Anny's heads need the anny package: {advice}") from None
    if package.version != VERSION:
        raise ModelError(f"Anny's heads need anny {VERSION}, not {package.version}: {advice}")
    return Path(str(package.locate_file("anny/data")))


def _name(target: Path) -> str:
    return target.name.partition(".")[0]


def _target(path: Path, count: int) -> Floats:
    """A shape's offsets (count, 3), in mm. Its file has a row for each vertex that moves."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the average build's files have no rows
        rows = np.loadtxt(path, encoding="utf-8").reshape(-1, 4)
    offsets = np.zeros((count, 3))
    offsets[rows[:, 0].astype(int)] = MM_PER_UNIT * rows[:, 1:]
    return offsets


def _ages(folder: Path) -> tuple[Floats, Floats]:
    """Years, and the place of each on the scale from baby, 0, to old, 1. The girls' table is the same."""
    import torch

    table = torch.load(folder / "shape_calibration" / "boys.pth", weights_only=True)["morphological_age_mapping"]
    return table["morphological_age_anchors"].numpy(), table["anny_age_anchors"].numpy()


def _head_of_body(folder: Path) -> tuple[Floats, Ints, Ints]:
    """The whole body's vertices in mm, the head's quads, and the part of each quad."""
    from anny.utils.obj_utils import load_obj_file

    vertices, uv, groups = load_obj_file(folder / "mpfb2" / "3dobjs" / "base.obj", pack_as_tensor=False)
    vertices = MM_PER_UNIT * np.array(vertices)
    faces = {name: np.array(group["face_vertex_indices"]) for name, group in groups.items()}
    x, y, _ = (vertices[faces["body"]].mean(axis=1) - vertices[faces["joint-neck"]].mean(axis=(0, 1))).T
    head = (y > -BELOW_NECK) & (abs(x) < BESIDE_NECK)
    centres = np.array(uv)[np.array(groups["body"]["face_texture_coordinate_indices"])[head]].mean(axis=1)
    quads = [faces["body"][head], *(faces[name] for name in INNER_MESHES)]
    parts = [np.full(len(faces[name]), part) for part, name in enumerate(INNER_MESHES, 1 + len(CAVITIES))]
    return vertices, np.concatenate(quads), np.concatenate([_painted_parts(folder / "segmentation", centres), *parts])


def _painted_parts(folder: Path, uv: Floats) -> Ints:
    """The part at each texture coordinate (N, 2) of the body. Anny paints each cavity in a colour of its own."""
    import yaml

    colors = yaml.safe_load((folder / "body_parts_segmentation.yaml").read_bytes())["colors"]
    with Image.open(folder / "body_parts_segmentation.png") as image:
        columns, rows = (uv * image.size).astype(int).T
        painted = np.asarray(image.convert("RGB"))[::-1][rows, columns]  # v runs upwards
    return np.select([(painted == colors[name]).all(axis=1) for name in CAVITIES], range(1, 1 + len(CAVITIES)))


def _sliders(targets: Path) -> tuple[list[Path], Ints, Floats]:
    """The local shapes' files; each slider's two negative and two positive shapes (S, 4), or -1; and its SD."""

    def files(region: str, pattern: str = "*") -> list[Path]:
        # By name, since Windows orders paths in another way.
        found = sorted((targets / region).glob(f"{pattern}.target.gz"), key=lambda path: path.name)
        return [path for path in found if not POSING.match(path.name)]

    catalogue = json.loads((targets / "target.json").read_bytes())
    symmetric = [path for region in REGIONS for path in files(region)]
    asymmetric = files("asym", "asym-*")  # the trunk's begin with "asymm"
    sliders = []
    for category in (one for region in REGIONS for one in catalogue[region]["categories"]):
        if "opposites" in category and not POSING.match(category["name"]):
            sides = ("left", "right") if category["has_left_and_right"] else ("unsided", "none")
            shapes = [
                category["opposites"].get(f"{sign}-{side}", "") for sign in ("negative", "positive") for side in sides
            ]
            sliders.append((shapes, COARSE_SD if COARSE.search(category["name"]) else FINE_SD))
    paired = {name for shapes, _ in sliders for name in shapes}
    sliders += [(["", "", name, ""], COARSE_SD) for name in map(_name, symmetric) if name not in paired]
    sliders += [
        ([f"{name[:-1]}r", "", name, ""], ASYMMETRY_SD) for name in map(_name, asymmetric) if name.endswith("-l")
    ]
    local = symmetric + asymmetric
    number = {"": -1} | {_name(path): row for row, path in enumerate(local)}
    rows = [[number[name] for name in shapes] for shapes, _ in sliders]
    return local, np.array(rows), np.array([sd for _, sd in sliders])


def _mean(arrays: dict[str, np.ndarray]) -> Floats:
    places = np.interp(np.linspace(*ADULT_YEARS), arrays["age_years"], arrays["age_param"])
    ages = [np.interp(places, np.linspace(0, 1, len(AGES)), row).mean() for row in np.eye(len(AGES))]
    stages = arrays["macro_ancestry"].mean(axis=2) + np.einsum("samwvk,mw->savk", arrays["macro_build"], MEAN_BUILD)
    amounts = np.zeros(len(arrays["local"]) + 1)  # the last takes the -1 entries
    amounts[arrays["sliders"]] = MEAN_AMOUNT * arrays["slider_sd"][:, None]
    return arrays["base"] + np.tensordot(ages, stages.mean(axis=0), 1) + np.tensordot(amounts[:-1], arrays["local"], 1)


def _subdivision(quads: Ints) -> tuple[sparse.csr_array, Ints]:
    """One Catmull-Clark step, with cubic B-splines along open rims.

    Gives the matrix from the vertices to the new points (of vertices, then edges, then quads), and 8 triangles a quad.
    """
    count = quads.max() + 1

    def incidence(rows: Ints, columns: int) -> sparse.csr_array:
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return sparse.csr_array((np.ones(rows.size), rows.flatten(), starts), (len(rows), columns))

    pairs = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=2).reshape(-1, 2))
    edges, sides, uses = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    sides, rim = sides.reshape(quads.shape), uses == 1
    corners, ends, scaled = incidence(quads, count), incidence(edges, count), sparse.diags_array
    centres, middles, same = corners / 4, ends / 2, sparse.eye_array(count)
    inner_edges = middles / 2 + incidence(sides, len(edges)).T @ centres / 4
    edge_points = scaled(1.0 * rim) @ middles + scaled(1.0 * ~rim) @ inner_edges

    valence, on_rim = ends.sum(axis=0), ends.T @ rim > 0
    around = scaled(valence**-2) @ (corners.T @ centres + 2 * ends.T @ middles) + scaled(1 - 3 / valence) @ same
    along_rim = same / 2 + ends.T @ scaled(rim / 4) @ middles
    vertex_points = scaled(1.0 * on_rim) @ along_rim + scaled(1.0 * ~on_rim) @ around

    centre = np.broadcast_to(count + len(edges) + np.arange(len(quads))[:, None], quads.shape)
    after, before = count + sides, count + np.roll(sides, 1, axis=1)
    triangles = np.stack([quads, after, centre, quads, centre, before], axis=2).reshape(-1, 3)
    smooth = sparse.vstack([vertex_points, edge_points, centres], format="csr").sorted_indices()
    return smooth, triangles.astype(np.int32)
