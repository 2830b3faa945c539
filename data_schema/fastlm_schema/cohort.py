"""The arrays that `fastlm cohort` writes. The root attribute `aligned` is "dense" or "landmarks"; `scaling`, 0 or 1."""

from fastlm_schema.field import TEXT, Field

FORMAT = "fastlm cohort"
VERSION = 1

ARRAYS = {
    "id": Field(TEXT, ("face",), "the scans' ids, in the order of faces.csv"),
    "pose": Field("float64", ("face", 4, 4), "from each scan's frame and units to the mean face's frame, in mm"),
    "mean_face": Field("float64", ("point", 3), "the mean of the aligned dense points, in mm"),
    "triangles": Field("int32", ("triangle", 3), "rows of mean_face, from 0"),
    "components": Field("float32", ("component", "aligned point", 3), "orthonormal directions, largest variance first"),
    "scores": Field("float64", ("face", "component"), "mm: an aligned face is the mean plus scores times components"),
    "asymmetry": Field("float32", ("face", "point"), "mm that the skin stands beyond its mirror image; NaN if unseen"),
}
