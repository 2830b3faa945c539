"""A model as named arrays, and those arrays as an HDF5 file."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_type_hints

import h5py
import numpy as np

from fastlm.core.errors import ModelError
from fastlm.core.writing.atomic import replacing
from fastlm.model.layouts import CalibrationLayout, Layout, PoseLayout, RegionsLayout, RegressionLayout, SfamLayout
from fastlm.model.parts import BarycentricPoints
from fastlm_schema import model as schema
from fastlm_schema.field import TEXT, Field, SchemaError, check_format

Arrays = dict[str, np.ndarray]

STORED_AS = {"pose_estimator": "finder", "regressor": "locator", "targets": "guides", "barycentric": "anchors"}
LARGEST_MODEL = 2**31  # bytes: a hundred times the shipped one
# Arrays whose values are row numbers, by the end of their path, and the dimension that they count along.
ROW_NUMBERS = {
    "template/triangles": "points",
    "template/mirror": "points",
    "/vertices": "points",
    "output/triangles": "output points",
    "output/mirror": "output points",
    "classifier/labels": "classes",
    "locator/pairs": "locator/guides points",
}


def flatten(part: Any, prefix: str = "") -> Arrays:
    """The arrays of a model, by their paths in the file."""
    arrays = {}
    for field in fields(part):
        value, path = getattr(part, field.name), prefix + STORED_AS.get(field.name, field.name)
        if field.name == "landmark_sets":
            arrays["landmark_set_names"] = np.array(list(value), object)
            for number, barycentric in enumerate(value.values()):
                arrays |= flatten(barycentric, f"{path}/{number}/")
        elif isinstance(value, Layout):
            arrays[path] = np.array(value.to_text(), object)
        elif is_dataclass(value):
            arrays |= flatten(value, path + "/")
        elif value is not None:
            arrays[path] = np.array(value, object) if isinstance(value, str | tuple) else value
    return arrays


def assemble(kind: Any, arrays: Arrays, prefix: str = "") -> Any:
    """The inverse of `flatten`."""
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        path = prefix + STORED_AS.get(name, name)
        if name == "landmark_sets":
            titles = enumerate(arrays["landmark_set_names"])
            values[name] = {title: assemble(BarycentricPoints, arrays, f"{path}/{number}/") for number, title in titles}
        elif name == "layout":
            values[name] = hint.from_text(arrays[path].item())
        elif path in arrays:
            array = arrays[path]
            values[name] = array if array.dtype != object else tuple(array) if array.ndim else array.item()
        elif any(other.startswith(path + "/") for other in arrays):
            values[name] = assemble((*get_args(hint), hint)[0], arrays, path + "/")
    return kind(**values)


def write(arrays: Arrays, path: str | os.PathLike[str]) -> None:
    declared = _declared(arrays)
    _check_values(arrays, _check_shapes(arrays, declared))
    image = io.BytesIO()  # HDF5 crashes where a write fails, as on a full disk
    with h5py.File(image, "w") as file:
        file.attrs.update(format=schema.FORMAT, format_version=schema.VERSION)
        for name, array in arrays.items():
            text = declared[name].dtype == TEXT
            # The checksum is what tells a damaged weight from a good one.
            checked = not text and array.size > 0
            file.create_dataset(
                name,
                data=array,
                dtype=h5py.string_dtype() if text else None,
                chunks=array.shape if checked else None,
                fletcher32=checked,
            )
    with replacing(path) as temporary:
        temporary.write_bytes(image.getbuffer())


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether the file says that it is one. It may still be damaged."""
    with suppress(OSError, RuntimeError, ValueError), open(path, "rb") as file, h5py.File(file, "r") as stored:
        return str(stored.attrs.get("format")) == schema.FORMAT
    return False


def read(path: str | os.PathLike[str]) -> Arrays:
    try:
        with open(path, "rb"):
            pass  # h5py's messages for a missing file or a folder run to several lines
        with h5py.File(path, "r", locking=False) as file:
            check_format(file.attrs, schema.FORMAT, schema.VERSION)
            stored = _Members(file)
            declared = _declared(stored)
            added = {name: np.array(text, object) for name, text in schema.ADDED_IN_2.items() if name in declared}
            added = added if file.attrs["format_version"] == 1 else {}
            declared = {name: field for name, field in declared.items() if name not in added}
            sizes = _check_shapes(stored, declared)
            if sum(stored[name].nbytes for name in declared) > LARGEST_MODEL:
                raise SchemaError(f"it holds more than {LARGEST_MODEL >> 30} GiB")
            arrays = added | {
                name: np.array(stored[name].asstr()[()], object) if field.dtype == TEXT else stored[name][()]
                for name, field in declared.items()
            }
        _check_values(arrays, sizes)
    except SchemaError as error:
        raise ModelError(f"{path}: {error}") from None
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.errno else "damaged, or not a fastlm model file"
        raise ModelError(f"{path}: {cause}") from error
    return arrays


class _Members:
    """A file's members by path. Each is opened once, which takes longer than to read most of them."""

    def __init__(self, file: h5py.File) -> None:
        self._member = cache(file.get)

    def __contains__(self, name: str) -> bool:
        return self._member(name) is not None

    def __getitem__(self, name: str) -> Any:
        return self._member(name)


def _declared(stored: Any) -> dict[str, Field]:
    """The fields that a file, or a mapping of arrays, must hold, going by the parts that it has."""
    declared = dict(schema.REQUIRED)
    for group in schema.OPTIONAL.values():
        if any(name in stored for name in group):
            declared |= group
    sets = len(stored["landmark_set_names"]) if "landmark_set_names" in stored else 0
    for number in range(min(max(sets, 1), 1000)):
        declared |= schema.barycentric(f"landmark_sets/{number}")
    return declared


def _check_shapes(stored: Any, declared: dict[str, Field]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for name, field in declared.items():
        if name not in stored or isinstance(stored[name], h5py.Group):
            raise SchemaError(f"{name} is missing")
        field.check(name, stored[name], sizes)
    if not sizes["triangles"] or not sizes["landmark sets"]:
        raise SchemaError("it has no triangles, or no landmark set")
    return sizes


def _check_values(arrays: Arrays, sizes: dict[str, int]) -> None:
    """Kernels index with these numbers, and check none."""
    for name, array in arrays.items():
        for ending, dimension in ROW_NUMBERS.items():
            if name.endswith(ending) and array.dtype.kind == "i" and ((array < 0) | (array >= sizes[dimension])).any():
                raise SchemaError(f"{name} names a row that does not exist")
    if not np.isfinite(arrays["template/vertices"]).all():
        raise SchemaError("template/vertices is not finite")
    if sizes.get("regressor outputs", 10) not in (10, 11):  # an older model has no odds of made-up surface
        raise SchemaError("the landmark regressors have neither 10 nor 11 outputs")
    if "locator/correction" in arrays:  # seven modes of pose join the stored ones
        count = sizes["modes"] + sizes["expressions"] + 7 + 3 * sizes.get("locator/guides points", 0)
        if arrays["locator/correction"].shape != (count + 1, count):
            raise SchemaError("locator/correction does not suit the modes and the targets")
    _check_layouts(arrays, sizes)


def _check_layouts(arrays: Arrays, sizes: dict[str, int]) -> None:
    suits: dict[str, tuple[type[Layout], Callable[[Any], Any]]] = {
        "finder/layout": (PoseLayout, lambda one: one.mask.shape == arrays["finder/mask"].shape),
        "locator/layout": (RegressionLayout, lambda one: np.isin(arrays["locator/views"], range(len(one.views))).all()),
        "calibration/layout": (
            CalibrationLayout,
            lambda one: 3 * len(one.floors) == arrays["calibration/powers"].shape[1],
        ),
        "sfam/layout": (SfamLayout, lambda one: one.patch == sizes["patch"]),
        "classifier/regions/layout": (RegionsLayout, lambda one: one.patch == sizes["window"]),
    }
    for name, (kind, suited) in suits.items():
        if name in arrays and not suited(kind.from_text(arrays[name].item())):
            raise SchemaError(f"{name} does not suit the arrays: they name a view or a size that does not exist")
