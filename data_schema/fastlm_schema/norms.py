"""What `fastlm norms` writes. Step k is the age of exp(k / 100) - 1 years. A value is NaN where it is not covered."""

from fastlm_schema.field import TEXT, Field

FORMAT = "fastlm norms"
VERSION = 1

ATTRIBUTES = {
    "reference": "who the controls are",
    "template_id": "of their results",
    "model_digest": "of the model that made those",
}
MEASURES = {
    "sexes": Field(TEXT, ("sex",), "one or two labels, in the order of the other arrays"),
    "definitions": Field(TEXT, ("measure",), "each measure's kind, landmarks and plane"),
    "curves": Field("float32", ("measure", 2, 2, "step"), "mean and SD, by sex; of log(mm + 0.05) for an asymmetry"),
}
FACE = {
    "triangles": Field("int32", ("triangle", 3), "rows of mean, from 0"),
    "mean": Field("float32", ("point", 3), "the mean face, in mm at the controls' mean size"),
    "splines": Field("float32", (2, "step", "term"), "by sex: the expected shape is mean plus these times growth"),
    "growth": Field("float32", ("term", "point", 3), "in mm"),
    "shown": Field("float32", (2, "spline", "point"), "by sex and the first splines: the share that show a point"),
    "common": Field("bool", ("point",), "the points by which a face is placed on the expected one"),
    "spread": Field("float32", ("point",), "the SD across the skin, in mm; 0 where too few controls show the point"),
    "spread_factor": Field("float32", (2, "step"), "by sex: on every point's spread"),
    "size_factor": Field("float32", (2, "step"), "by sex: from the expected shape to its expected size"),
}
