"""The meshes of other libraries, known by their attributes so that none of those is imported."""

import os
from typing import Any

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.core.scan import Scan
from fastlm.formats.scans import read_scan
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm_kernels.arrays import Floats

NAME = "scan"


def as_scan(source: Any) -> Scan:
    """A Scan from a path, a Scan, nibabel's image, or a mesh or point cloud of trimesh, PyVista or Open3D."""
    if isinstance(source, Scan):
        return source
    if isinstance(source, str | os.PathLike):
        return read_scan(source)
    if hasattr(source, "dataobj") and hasattr(source, "affine"):
        from fastlm.formats.volumes.nifti import from_image

        return from_image(source, NAME)
    images = Images()
    if hasattr(source, "to_legacy"):  # Open3D's tensor classes
        source = source.to_legacy()
    if hasattr(source, "graph") and hasattr(source, "geometry"):  # a trimesh scene
        placed = (source.graph[node] for node in source.graph.nodes_geometry)
        meshes = ((source.geometry[name], pose) for pose, name in placed)
        parts = [_from_trimesh(mesh, images, pose) for mesh, pose in meshes if not hasattr(mesh, "entities")]
    elif hasattr(source, "visual") and hasattr(source, "vertices"):
        parts = [_from_trimesh(source, images)]
    elif hasattr(source, "GetPointData"):  # PyVista's classes are VTK's, which is therefore loaded
        from fastlm.formats.scans import vtk, vtk_process

        parts = [vtk.vtk_part(vtk_process.arrays(source), NAME)]
    elif hasattr(source, "has_triangle_uvs"):
        parts = [_from_open3d(source, images)]
    elif hasattr(source, "has_points") and hasattr(source, "has_colors"):
        parts = [Part(np.asarray(source.points), None, np.asarray(source.colors) if source.has_colors() else None)]
    elif isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read"):
        return read_scan(source)  # which asks for the format, unless the file has a name
    else:
        raise ArgumentError(
            f"a scan must be a path, a Scan, or a trimesh, PyVista or Open3D object, not {type(source).__name__}"
        )
    return join_parts(parts, NAME, images)


def _from_trimesh(mesh: Any, images: Images, pose: Floats | None = None) -> Part:
    visual, faces = mesh.visual, getattr(mesh, "faces", None)
    if visual.kind == "texture":
        image = getattr(visual.material, "image", None) or getattr(visual.material, "baseColorTexture", None)
        if image is not None and visual.uv is not None:
            return Part(mesh.vertices, faces, None, visual.uv, image=images.keep(image.convert("RGB")), pose=pose)
    colored = visual.kind in ("vertex", "face") and len(visual.vertex_colors) == len(mesh.vertices)
    return Part(mesh.vertices, faces, visual.vertex_colors if colored else None, pose=pose)


def _from_open3d(mesh: Any, images: Images) -> Part:
    vertices, triangles = np.asarray(mesh.vertices), np.asarray(mesh.triangles)
    colors = np.asarray(mesh.vertex_colors) if mesh.has_vertex_colors() else None
    if not mesh.has_triangle_uvs():
        return Part(vertices, triangles, colors)
    materials = np.asarray(mesh.triangle_material_ids) if mesh.has_triangle_material_ids() else 0
    image_of = np.full(len(triangles), -1)
    for material, texture in enumerate(mesh.textures):
        if not texture.is_empty() and (pixels := np.asarray(texture)).ndim == 3 and pixels.dtype == np.uint8:
            image_of[materials == material] = images.keep(pixels[::-1, :, :3].copy())  # Open3D stores them bottom up
    uv = np.array(mesh.triangle_uvs)
    return Part(vertices, triangles, colors, uv, np.arange(len(uv)).reshape(-1, 3), image_of)
