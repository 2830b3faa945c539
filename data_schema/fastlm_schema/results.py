"""What a results file holds. Each group is a table: its datasets share their first dimension.

To add a field, raise VERSION and declare the field with that `since` and a `default`. Older files and their journals
then read as if they held it.
"""

from dataclasses import replace

from fastlm_schema.field import TEXT, Field

KIND = "fastlm results"
VERSION = 2

# Text attributes of the root, beside `format` and `format_version`.
ATTRIBUTES = {
    "fastlm_version": "the release that last wrote the file",
    "model_digest": "the content hash of the model",
    "model_path": "where the model was read from; empty for the shipped one, or one given as an object",
    "method": "the method that placed the landmarks; track for the frames of a sequence",
    "landmark_set": "the name of the landmark set",
    "template_id": "the template whose rows the dense points follow",
    "root": "the folder below which a scan's path is its id; empty if the caller chose the ids",
    "revision": "a random mark of this copy, which ties a journal to it",
}

LANDMARKS = {"name": Field(TEXT, ("landmark",), "the landmarks' names")}

TEMPLATE = {
    "vertices": Field("float64", ("point", 3), "the template in the face frame, in mm"),
    "triangles": Field("int32", ("triangle", 3), "rows of `vertices`, and of each scan's dense points, from 0"),
    "mirror": Field("int32", ("point",), "each point's partner on the other side; absent if the template has none"),
}
OPTIONAL = {"template/mirror"}

# What a result, or a failure, was made from.
SOURCE = {
    "path": Field(TEXT, (), "the scan file's absolute path; empty for a scan given as arrays"),
    "sha256": Field(TEXT, (), "the SHA-256 of the file, or of the arrays; empty if the file could not be read"),
    "surface": Field(TEXT, (), "numbers that are the same for the same surface in any file", since=2),
    "textures": Field(TEXT, (), "JSON object from path, relative to the scan's folder, to SHA-256: the images used"),
    "stamp": Field(TEXT, (), "the files' sizes and times when they were hashed, which spare a rerun the hashing"),
    "units": Field(TEXT, (), "the stated mm per unit; empty if none was stated"),
    "hints": Field(TEXT, (), "JSON object from name to point: the hints; empty if there were none"),
    "pinned": Field(TEXT, (), "JSON object from name to point: the corrections that the fit was given; empty if none"),
    "hidden": Field(TEXT, (), "JSON list: the landmarks that a person marked not visible; empty if none", since=2),
    "outdated": Field(TEXT, (), "JSON list of [kind, name]: the work that was done on another surface", since=2),
    "fastlm_version": Field(TEXT, (), "the release that processed the scan"),
}


def _source(dimension: str) -> dict[str, Field]:
    return {f"source/{name}": replace(field, dimensions=(dimension,)) for name, field in SOURCE.items()}


SCANS = {
    "id": Field(TEXT, ("scan",), "the scan's id; rows are sorted by it"),
    "landmarks": Field("float64", ("scan", "landmark", 3), "in the scan's frame and units, corrections included"),
    "automatic": Field("float64", ("scan", "landmark", 3), "the landmarks as they were before any correction"),
    "uncertainty": Field("float64", ("scan", "landmark"), "mm: the radius that holds the true point 9 times in 10"),
    "visibility": Field("uint8", ("scan", "landmark"), "0 seen, 1 covered, 2 outside"),
    "dense_origin": Field("float64", ("scan", 3), "add it to `dense_offsets` to get the dense points"),
    "dense_offsets": Field("float32", ("scan", "point", 3), "dense points less their origin, in the scan's units"),
    "observed": Field("bool", ("scan", "point"), "false where a dense point is inferred"),
    "pose": Field("float64", ("scan", 4, 4), "from the scan's frame and units to the face frame, in mm"),
    "mm_per_unit": Field("float64", ("scan",), "if the scale is unknown: what it would be for an average face"),
    "scale_source": Field(TEXT, ("scan",), "stated, guessed or unknown"),
    "status": Field(TEXT, ("scan",), "ok, review or excluded; an accepted scan is ok"),
    "occlusion_class": Field(TEXT, ("scan",), "empty if the model has no classifier"),
    "reasons": Field(TEXT, ("scan",), "JSON list: why someone should look at the scan"),
    "reason_codes": Field(TEXT, ("scan",), "JSON list: for each reason, its code and the landmarks it names", since=2),
    "notes": Field(TEXT, ("scan",), "JSON list: remarks that need no review"),
    "manual": Field(TEXT, ("scan",), "JSON list: the landmarks that a person placed"),
    **_source("scan"),
}

FAILURES = {
    "id": Field(TEXT, ("failure",), "the id of a scan that has no result"),
    "message": Field(TEXT, ("failure",), "the cause"),
    "code": Field(TEXT, ("failure",), "the kind of cause, such as no_face or unreadable", since=2),
    **_source("failure"),
}

# Apart from the scans, so that a person's work outlives a result that is redone or fails.
WORK = {
    "id": Field(TEXT, ("act",), "the id of a scan that a person worked on; its rows are oldest first", since=2),
    "kind": Field(TEXT, ("act",), "point, hidden, units, hints or decision", since=2),
    "name": Field(TEXT, ("act",), "the landmark's name; empty for an act on the whole scan", since=2),
    "value": Field(TEXT, ("act",), "JSON: the point, true, the mm per unit, the hints or the decision", since=2),
    "sha256": Field(TEXT, ("act",), "the hash of the scan at the time; empty until the scan has been read", since=2),
    "surface": Field(TEXT, ("act",), "its surface at the time, as in `source/surface`", since=2),
}

# The points of `work` again, as numbers, for other programs.
CORRECTIONS = {
    "id": Field(TEXT, ("correction",), "the id of the corrected scan"),
    "sha256": Field(TEXT, ("correction",), "the hash of the scan on which the point was placed"),
    "landmark": Field(TEXT, ("correction",), "the landmark's name"),
    "point": Field("float64", ("correction", 3), "where a person placed it, in the scan's frame and units"),
}

# A file that was exported before a refit holds these positions, and they must not pass for corrections.
SUPERSEDED = {
    "id": Field(TEXT, ("superseded",), "the id of a scan that was fitted more than once"),
    "landmarks": Field(TEXT, ("superseded",), "JSON object from name to point: where an earlier fit had put them"),
    "manual": Field(TEXT, ("superseded",), "JSON list: those that a person had placed; empty if none", since=2),
    "mm_per_unit": Field("float64", ("superseded",), "the scale of that fit", since=2, default=float("nan")),
}

GROUPS = {
    "landmarks": LANDMARKS,
    "template": TEMPLATE,
    "scans": SCANS,
    "failures": FAILURES,
    "work": WORK,
    "corrections": CORRECTIONS,
    "superseded": SUPERSEDED,
}
