"""A result as JSON."""

import json
from dataclasses import fields, replace

import numpy as np

from fastlm import Landmarks
from fastlm.core.reasons import Reason
from fastlm.core.result import Decision


def types_in(value):
    inner = [*value, *value.values()] if type(value) is dict else value if type(value) is list else []
    return {type(value)}.union(*map(types_in, inner))


def test_every_field_survives_strict_json(plain):
    given = plain.to_dict()
    assert json.loads(json.dumps(given, allow_nan=False)) == given
    assert list(given) == ["status", *(field.name for field in fields(plain))]
    assert given["landmarks"]["prn"] == plain.landmarks["prn"].tolist()
    assert np.array_equal(given["dense"], plain.dense) and np.array_equal(given["pose"], plain.pose)
    assert given.keys() - plain.to_dict(dense=False).keys() == {"dense", "triangles", "observed"}


def test_what_json_lacks_becomes_plain(plain):
    odd = replace(
        plain,
        landmarks=Landmarks(["n"], [[np.nan] * 3]),
        uncertainty={"n": np.nan, "g": np.float32(2)},
        reasons=(Reason("uncertain around n", "uncertain_landmarks", ["n"]),),
        notes=("the texture \udce9.png is missing",),
        decision=Decision("accepted", "looked at"),
    )
    given = odd.to_dict(dense=False)
    assert types_in(given) <= {dict, list, str, float, int, bool, type(None)}
    json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
    assert given["landmarks"] == {"n": [None] * 3} and given["uncertainty"] == {"n": None, "g": 2}
    assert given["reasons"] == [{"code": "uncertain_landmarks", "text": "uncertain around n", "landmarks": ["n"]}]
    assert (given["status"], given["decision"]["note"]) == ("ok", "looked at")
