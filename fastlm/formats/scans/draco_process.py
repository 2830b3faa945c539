"""The program that runs Draco's decoder, which trusts the counts in a damaged file."""

import runpy
from pathlib import Path
from typing import Any

import DracoPy


def answer(data: bytes) -> Any:
    """The triangles, if any, and each attribute's id, kind and values; or a message."""
    try:
        mesh = DracoPy.decode(data)
    except (DracoPy.FileTypeException, ValueError, TypeError, MemoryError) as error:
        return str(error)
    attributes = [
        (one["unique_id"], DracoPy.AttributeType(one["attribute_type"]).name, one["data"]) for one in mesh.attributes
    ]
    return getattr(mesh, "faces", None), attributes


if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).parents[1] / "serving.py"))["serve"](answer)
