"""The model file: a template, a shape model, named landmark sets, a pose estimator and optional stages."""

import json
from pathlib import Path

from fastlm_schema.field import TEXT, Field

FORMAT = "fastlm model"
VERSION = 2
# Version 1 stored no layouts. These are what its stages were trained with, and must never change.
_LAYOUTS = json.loads(Path(__file__).with_name("model_1_layouts.json").read_bytes())
ADDED_IN_2 = {name: json.dumps(layout) for name, layout in _LAYOUTS.items()}


def _layout(path: str) -> dict[str, Field]:
    return {f"{path}/layout": Field(TEXT, (), "JSON object: the views, patch sizes and boxes that the weights suit")}


def _network(path: str, count: str | int, outputs: str | int) -> dict[str, Field]:
    """Perceptrons with two hidden layers of rectifiers, stacked along the first axis."""
    widths: list[str | int] = [f"{path} inputs", f"{path} first", f"{path} second", outputs]
    fields = {}
    for name, before, units in zip(("first", "second", "third"), widths, widths[1:], strict=False):
        fields[f"{path}/{name}/weights"] = Field("int8", (count, units, before), "in steps of the unit's scale")
        fields[f"{path}/{name}/scales"] = Field("float32", (count, units), "one step of each unit's weights")
        fields[f"{path}/{name}/biases"] = Field("float32", (count, units), "added after scaling")
    return fields


def barycentric(path: str) -> dict[str, Field]:
    """Named points, each a weighted sum of three template vertices."""
    count = f"{path} points"
    return {
        f"{path}/names": Field(TEXT, (count,), "the points' names"),
        f"{path}/vertices": Field("int32", (count, 3), "rows of the template"),
        f"{path}/weights": Field("float32", (count, 3), "weights that sum to 1"),
    }


def _appearance(path: str) -> dict[str, Field]:
    """Principal components of the patches round all the SFAM's landmarks."""
    patches = ("sfam/anchors points", "patch", "patch")
    return {
        f"{path}/mean": Field("float32", patches, "the mean patches"),
        f"{path}/modes": Field("int8", (f"{path} modes", *patches), "directions, at any length"),
        f"{path}/deviations": Field("float32", (f"{path} modes",), "the standard deviation along each"),
    }


REQUIRED = {
    "template/id": Field(TEXT, (), "names the meaning of the rows"),
    "template/vertices": Field("float32", ("points", 3), "the mean face, in mm, in the face frame"),
    "template/triangles": Field("int32", ("triangles", 3), "anticlockwise as seen from outside"),
    "shape/modes": Field("float16", ("modes", "points", 3), "identity: mm per standard deviation"),
    "shape/expressions": Field("float16", ("expressions", "points", 3), "expression: mm per standard deviation"),
    "landmark_set_names": Field(TEXT, ("landmark sets",), "set i is under landmark_sets/i; 0 is the default"),
    "finder/mask": Field("float32", ("mask rows", "mask columns"), "the range map that the pose is registered to"),
    **_layout("finder"),
    **_network("finder/scorer", 1, 1),
    **_network("finder/refiner", 1, 8),
}

# Each of these is stored whole or not at all.
OPTIONAL = {
    "template/mirror": {"template/mirror": Field("int32", ("points",), "the row of each vertex's mirror image")},
    "locator": {
        **_layout("locator"),
        **barycentric("locator/guides"),
        "locator/pairs": Field("int32", ("regressors", 2), "a regressor's target point, and its mirror image"),
        "locator/views": Field("int32", ("regressors", 2), "the two range maps that a regressor looks at"),
        **_network("locator/coarse", "regressors", "regressor outputs"),
        **_network("locator/fine", "regressors", "regressor outputs"),
    },
    "locator/correction": {
        "locator/correction": Field(
            "float32", ("fit features", "fit parameters"), "to changes of the modes' weights and the targets' loads"
        ),
    },
    "sfam": {
        **_layout("sfam"),
        **barycentric("sfam/anchors"),
        "sfam/mean": Field("float32", ("sfam points", 3), "the mean landmarks, then points of the skin between them"),
        "sfam/modes": Field("float16", ("sfam modes", "sfam points", 3), "mm per standard deviation"),
        "sfam/frontal": Field("float32", ("sfam/anchors points",), "1 where the patch shows from the front, or 0"),
        "sfam/errors": Field("float32", ("sfam/anchors points", 3), "the fit's standard deviation, in mm"),
        "sfam/balance": Field("float32", (2,), "the weights of texture and of geometry"),
        **_appearance("sfam/geometry"),
    },
    "sfam/texture": _appearance("sfam/texture"),
    "classifier": {
        **_layout("classifier/regions"),
        "classifier/regions/centres": Field("float32", ("regions", 3), "where occlusion is looked for"),
        "classifier/regions/means": Field("float32", ("regions", "window", "window"), "the mean range patch there"),
        "classifier/regions/modes": Field("float32", ("regions", "region modes", "window", "window"), "orthonormal"),
        "classifier/regions/deviations": Field("float32", ("regions", "region modes"), "along each mode, in mm"),
        "classifier/classes": Field(TEXT, ("classes",), "the occlusion classes"),
        "classifier/patterns": Field("float32", ("classes", "regions"), "how often a class covers a region"),
        "classifier/neighbours": Field("float16", ("neighbours", "features"), "each the mean of several scans"),
        "classifier/labels": Field("int32", ("neighbours",), "each neighbour's class"),
        "classifier/metrics": Field("float32", (2, "features", "metric axes"), "projections: before and after the fit"),
    },
    "output": {
        "output/id": Field(TEXT, (), "names the meaning of the rows of a user's template, which results then follow"),
        "output/triangles": Field("int32", ("output triangles", 3), "the user's triangles"),
        "output/vertices": Field("int32", ("output points", 3), "the rows of the template that each vertex rests on"),
        "output/weights": Field("float32", ("output points", 3), "weights that sum to 1"),
        "output/offsets": Field("float32", ("output points", 3), "mm from there to the vertex, on the mean face"),
    },
    "output/mirror": {"output/mirror": Field("int32", ("output points",), "the row of each vertex's mirror image")},
    "validation": {
        "validation/methods": Field(TEXT, ("validated",), "the methods that were cross-validated on a user's scans"),
        "validation/radii": Field(
            "float32", ("validated", 2, "points"), "what that adds to a radius: seen, then unseen"
        ),
    },
    "calibration": {
        **_layout("calibration"),
        "calibration/powers": Field(
            "float32", (2, "calibration features"), "the power of each feature: seen, then unseen"
        ),
        "calibration/seen": Field("float32", ("points",), "the 90% radius of a seen point, where every feature is 1"),
        "calibration/unseen": Field("float32", ("points",), "the same for an inferred point"),
    },
}
