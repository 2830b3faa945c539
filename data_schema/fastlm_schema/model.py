"""The model file: a template, a shape model, named landmark sets, a face finder and optional stages."""

from fastlm_schema.field import TEXT, Field

FORMAT = "fastlm model"
VERSION = 1


def _network(path: str, count: str | int) -> dict[str, Field]:
    """Perceptrons with two hidden layers of rectifiers, stacked along the first axis."""
    widths = [f"{path} {layer}" for layer in ("inputs", "first", "second", "outputs")]
    fields = {}
    for layer, name in enumerate(("first", "second", "third")):
        fields[f"{path}/{name}"] = Field("float16", (count, widths[layer], widths[layer + 1]), "weights")
        fields[f"{path}/{name}_bias"] = Field("float32", (count, widths[layer + 1]), "biases")
    return fields


def anchors(path: str) -> dict[str, Field]:
    """Named points, each a weighted sum of three template vertices."""
    count = f"{path} points"
    return {
        f"{path}/names": Field(TEXT, (count,), "the points' names"),
        f"{path}/vertices": Field("int32", (count, 3), "rows of the template"),
        f"{path}/weights": Field("float32", (count, 3), "weights that sum to 1"),
    }


REQUIRED = {
    "template/id": Field(TEXT, (), "names the meaning of the rows"),
    "template/vertices": Field("float32", ("points", 3), "the mean face, in mm, in the face frame"),
    "template/triangles": Field("int32", ("triangles", 3), "anticlockwise as seen from outside"),
    "shape/modes": Field("float16", ("modes", "points", 3), "identity: mm per standard deviation"),
    "shape/expressions": Field("float16", ("expressions", "points", 3), "expression: mm per standard deviation"),
    "landmark_set_names": Field(TEXT, ("landmark sets",), "set i is `anchors` under landmark_sets/i; 0 is the default"),
    "finder/mask": Field("float32", ("mask rows", "mask columns"), "the range map that the pose is registered to"),
    **_network("finder/scorer", 1),
    **_network("finder/refiner", 1),
}

# Each of these is stored whole or not at all.
OPTIONAL = {
    "template/mirror": {"template/mirror": Field("int32", ("points",), "the row of each vertex's mirror image")},
    "locator": {
        **anchors("locator/guides"),
        "locator/pairs": Field("int32", ("experts", 2), "an expert's guide point, and its mirror image"),
        "locator/views": Field("int32", ("experts", 2), "the two range maps that an expert looks at"),
        **_network("locator/coarse", "experts"),
        **_network("locator/fine", "experts"),
    },
    "calibration": {
        "calibration/powers": Field("float32", (2, "signs"), "the power of each sign of trouble: seen, then unseen"),
        "calibration/seen": Field("float32", ("points",), "the 90% radius of a seen point, where every sign is 1"),
        "calibration/unseen": Field("float32", ("points",), "the same for an inferred point"),
    },
}
