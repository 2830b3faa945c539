"""Answers to the page: JSON, and after it the arrays as the browser uses them. `page/api.js` reads them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

ALIGNMENT = 8  # bytes: a Float64Array must start at a multiple of this


def pack(values: Mapping[str, Any]) -> bytes:
    """The JSON's length in 8 bytes, the JSON, and each array among the values, flattened."""
    plain, places, parts, offset = {}, {}, [], 0
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            places[name] = value.dtype.name, offset, value.size
            parts += [value.tobytes(), bytes(-value.nbytes % ALIGNMENT)]
            offset += value.nbytes + len(parts[-1])
        else:
            plain[name] = value
    text = json.dumps([plain, places], allow_nan=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % ALIGNMENT)
    return b"".join([len(text).to_bytes(ALIGNMENT, "little"), text, *parts])
