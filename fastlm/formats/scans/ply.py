"""PLY, through miniply."""

from pathlib import Path

import pyvista_miniply

from fastlm.scan import Scan


def read_ply(path: Path) -> Scan:
    vertices, triangles, _, _, colors = pyvista_miniply.read(path, read_normals=False, read_uv=False)
    return Scan(vertices, triangles, colors if len(colors) else None, name=str(path))
