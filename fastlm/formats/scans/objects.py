"""The meshes of other libraries, known by their attributes so that none of those is imported."""

import os
from typing import Any

import numpy as np

from fastlm.errors import ArgumentError
from fastlm.formats.scans import read_scan
from fastlm.scan import Scan


def as_scan(source: Any) -> Scan:
    """A Scan from a path, a Scan, or a mesh or point cloud of trimesh, PyVista or Open3D."""
    if isinstance(source, Scan):
        return source
    if isinstance(source, str | os.PathLike):
        return read_scan(source)
    if hasattr(source, "vertices"):
        return Scan(np.asarray(source.vertices), getattr(source, "faces", None))
    raise ArgumentError(f"a scan must be a path, a Scan, or a trimesh, PyVista or Open3D object, not {type(source)}")
