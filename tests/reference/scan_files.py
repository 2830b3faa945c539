"""Saving one mesh in every format and dialect, with nothing of fastlm."""

import base64
import gzip
import json
import struct
from dataclasses import dataclass
from functools import partial

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

TURN = Rotation.from_rotvec([0.3, -0.5, 0.4])
SHIFT, CENTER, SCALE = np.array([5.0, -7, 2]), np.array([1.0, 2, 3]), np.array([2, 0.5, 1.25])


@dataclass
class Sample:
    vertices: np.ndarray
    triangles: np.ndarray
    colors: np.ndarray
    uv: np.ndarray | None = None  # a row for each vertex
    image: np.ndarray | None = None


def sheet(side=6):
    """A wavy sheet whose texture and vertex colours agree: red grows with x, and green with y."""
    u, v = (grid.ravel() for grid in np.meshgrid(*[np.linspace(0.1, 0.9, side)] * 2))
    cells = (np.arange(side - 1)[:, None] * side + np.arange(side - 1)).reshape(-1, 1, 1)
    triangles = (cells + np.array([[0, 1, side + 1], [0, side + 1, side]])).reshape(-1, 3)
    ramp = (np.arange(64) + 0.5) / 64 * 255
    image = np.stack([*np.meshgrid(ramp, ramp[::-1]), np.full((64, 64), 60)], axis=-1).round().astype(np.uint8)
    colors = np.column_stack([u * 255, v * 255, np.full(len(u), 60)]).round().astype(np.uint8)
    vertices = np.column_stack([100 * u - 50, 100 * v - 30, 10 * np.sin(5 * u + 3 * v)])
    return Sample(vertices, triangles, colors, np.column_stack([u, v]), image)


def rows(line, table):
    return line * len(table) % tuple(np.ravel(table).tolist())


def write(path, text):
    path.write_bytes(text.encode())


def save_image(sample, path):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(sample.image).save(path)
    return path.name


def obj(sample, path, vertex="v %.9g %.9g %.9g\n", face="f %d %d %d\n", relative=False):
    indices = sample.triangles + (-len(sample.vertices) if relative else 1)
    table = np.hstack([sample.vertices, sample.colors / 255])[:, : vertex.count("%")]
    write(path, rows(vertex, table) + "vn 0 0 1\n" + rows(face, indices))


def obj_textured(sample, path):
    """Two materials, 3dMD's lower case, and a Windows path with spaces."""
    save_image(sample, path.parent / "My Maps" / "skin one.bmp")
    save_image(sample, path.parent / "second.png")
    materials = "newmtl a\nkd 1 1 1\nmap_kd my maps\\Skin One.BMP\nnewmtl b c\nmap_Kd -s 1 1 1 C:\\scans\\second.png\n"
    write(path.with_name("two materials.mtl"), materials)
    corners = np.stack([sample.triangles + 1, len(sample.uv) - sample.triangles], axis=-1)
    first, second = (rows("f %d/%d/1 %d/%d/1 %d/%d/1\n", half) for half in np.array_split(corners, 2))
    points = rows("v %.9g %.9g %.9g\n", sample.vertices) + rows("vt %.7f %.7f\n", sample.uv[::-1]) + "vn 0 0 1\n"
    write(path, f"mtllib two materials.mtl\n{points}g left\nusemtl a\n{first}g right\ns 1\nusemtl b c\n{second}")


def ply(sample, path, order="<", real="float", faces=True, texture=None, newline="\n"):
    """`order` is None for text. `texture` is None, "vertex" or "corner"."""
    kind = {None: "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = ["ply", f"format {kind} 1.0"]
    if texture:
        header.append(f"comment TextureFile {save_image(sample, path.with_suffix('.png'))}")
    header += [f"element vertex {len(sample.vertices)}", *(f"property {real} {axis}" for axis in "xyz")]
    points = [(sample.vertices, "f4" if real == "float" else "f8")]
    if texture == "vertex":
        header += ["property float s", "property float t"]
        points.append((sample.uv, "f4"))
    elif texture is None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        points.append((sample.colors, "u1"))
    elements, count = [points], len(sample.triangles)
    if faces:
        header += [f"element face {count}", "property list uchar int vertex_indices"]
        elements.append([(np.full((count, 1), 3), "u1"), (sample.triangles, "i4")])
    if texture == "corner":
        header.append("property list uchar float texcoord")
        elements[1] += [(np.full((count, 1), 6), "u1"), (sample.uv[sample.triangles].reshape(-1, 6), "f4")]
    data = newline.join([*header, "end_header", ""]).encode()
    for columns in elements:
        if order is None:
            table = np.hstack([values for values, _ in columns])
            data += rows(" ".join(["%.9g"] * table.shape[1]) + newline, table).encode()
        else:
            data += np.hstack([v.astype(order + code, order="C").view(np.uint8) for v, code in columns]).tobytes()
    path.write_bytes(data)


def as_trimesh(sample, textured=False):
    mesh = trimesh.Trimesh(sample.vertices, sample.triangles, vertex_colors=sample.colors, process=False)
    if textured:
        mesh.visual = trimesh.visual.TextureVisuals(uv=sample.uv, image=Image.fromarray(sample.image))
    return mesh


def by_trimesh(sample, path, file_type=None, textured=False):
    data = as_trimesh(sample, textured).export(file_type=file_type or path.suffix[1:])
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def gltf(sample, path, embedded=False):
    """Two primitives below two nodes, whose transforms bring the mesh back to where it was."""
    stored = TURN.inv().apply(sample.vertices - SHIFT) / SCALE
    arrays = [stored.astype("<f4"), (sample.uv * (1, -1) + (0, 1)).astype("<f4"), sample.triangles.astype("<u4")]
    blob, half = b"".join(array.tobytes() for array in arrays), len(sample.triangles) // 2 * 3
    starts = np.cumsum([0] + [array.nbytes for array in arrays]).tolist()
    uris = ["mesh%20data.bin", save_image(sample, path.with_suffix(".png"))]
    path.with_name("mesh data.bin").write_bytes(blob)
    if embedded:
        contents = blob, path.with_suffix(".png").read_bytes()
        uris = [f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}" for data in contents]
    index = {"bufferView": 2, "componentType": 5125, "type": "SCALAR"}
    attributes = {"POSITION": 0, "TEXCOORD_0": 1}
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": uris[0], "byteLength": len(blob)}],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[i], "byteLength": arrays[i].nbytes} for i in range(3)],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(stored), "type": "VEC3"},
            {"bufferView": 1, "componentType": 5126, "count": len(stored), "type": "VEC2"},
            index | {"count": half},
            index | {"count": sample.triangles.size - half, "byteOffset": 4 * half},
        ],
        "images": [{"uri": uris[1]}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": i, "material": 0} for i in (2, 3)]}],
        "nodes": [
            {"translation": SHIFT.tolist(), "rotation": TURN.as_quat().tolist(), "children": [1]},
            {"matrix": np.diag([*SCALE, 1]).ravel().tolist(), "mesh": 0},
        ],
        "scenes": [{"nodes": [0]}],
    }
    write(path, json.dumps(document))


def off(sample, path):
    points = rows("%.9g %.9g %.9g %d %d %d 255\n", np.hstack([sample.vertices, sample.colors]))
    faces = rows("3 %d %d %d 0.5 0.5 0.5\n", sample.triangles)
    write(path, f"COFF\n# a comment\n{len(sample.vertices)} {len(sample.triangles)} 0\n\n{points}# faces\n{faces}")


def vrml(sample, path, textured=False, pack=bytes):
    """The textured one is clockwise, and lies within transforms. The last -1 is left out."""
    vertices, triangles, around, look = sample.vertices, sample.triangles, "", ""
    if textured:
        vertices = TURN.inv().apply(vertices - SHIFT - CENTER) / SCALE + CENTER
        triangles = triangles[:, ::-1]
        around = "rotation %r %r %r %r " % (*TURN.as_rotvec().tolist(), float(TURN.magnitude()))  # noqa: UP031
        around += rows("scale %g %g %g translation %g %g %g center %g %g %g", [[*SCALE, *SHIFT, *CENTER]])
        name = save_image(sample, path.with_suffix(".bmp"))
        look = f'appearance Appearance {{ texture ImageTexture {{ url [ "gone.bmp" "{name}" ] }} }}'
        extra = "ccw FALSE texCoord TextureCoordinate { point [" + rows("%.7f %.7f,\n", sample.uv) + "] }"
    else:
        extra = "color Color { color [" + rows("%.4f %.4f %.4f,\n", sample.colors / 255) + "] }"
    points, faces = rows("%.9g %.9g %.9g,\n", vertices), rows("%d, %d, %d, -1,\n", triangles)[:-5]
    geometry = f"IndexedFaceSet {{ coord DEF P Coordinate {{ point [\n{points}] }} {extra} coordIndex [{faces}] }}"
    scene = f"DEF Face Transform {{ children [ Shape {{ {look} geometry {geometry} }} ] {around} }}"
    path.write_bytes(pack(f'#VRML V2.0 utf8\nWorldInfo {{ title "a ] # b" }}\n{scene}\n'.encode()))


def as_vtk(sample):
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

    surface, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(sample.vertices, deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(sample.triangles.astype(np.int64).ravel(), deep=True))
    surface.SetPoints(points)
    surface.SetPolys(cells)
    surface.GetPointData().SetScalars(numpy_to_vtk(sample.colors, deep=True))
    return surface


def by_vtk(sample, path, mode):
    from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    writer = vtkXMLPolyDataWriter() if path.suffix == ".vtp" else vtkPolyDataWriter()
    getattr(writer, mode)()
    writer.SetFileName(str(path))
    writer.SetInputData(as_vtk(sample))
    writer.Write()


def xyz(sample, path, line="%.9g %.9g %.9g\n", title=""):
    write(path, title + rows(line, np.hstack([sample.vertices, sample.colors])[:, : line.count("%")]))


def frgc(points, image, path):
    """points (H, W, 3) from the top row down, NaN where there are none."""
    valid = np.isfinite(points[..., 2])
    planes = [rows("%.6f ", np.where(valid, points[..., axis], -999999).ravel()) for axis in range(3)]
    header = f"{valid.shape[0]} rows\r\n{valid.shape[1]} columns\r\npixels (flag X Y Z):"
    data = "\r\n".join([header, rows("%d ", valid.ravel()), *planes, ""]).encode()
    path.write_bytes(gzip.compress(data, 6) if path.suffix == ".gz" else data)
    Image.fromarray(image).save(path.with_name(path.name.partition(".")[0] + ".ppm"))


def bosphorus(points, image, path):
    height, width = points.shape[:2]
    u, v = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)
    planes = np.where(np.isfinite(points[..., 2]), [*np.moveaxis(points, -1, 0), u, v], -1e9)[:, ::-1]
    name = path.with_suffix(".png").name.encode()
    header = struct.pack("<HHdH", height, width, -1e9, len(name)) + name + struct.pack("<I", planes.size)
    path.write_bytes(header + planes.astype("<f8").tobytes())
    Image.fromarray(image).save(path.with_suffix(".png"))


# File name -> its writer, by what the file keeps.
COLORED = {
    "colors.obj": partial(obj, vertex="v %.9g %.9g %.9g %.4f %.4f %.4f\n"),
    "little.ply": ply,
    "big.ply": partial(ply, order=">"),
    "double.ply": partial(ply, real="double"),
    "text.ply": partial(ply, order=None),
    "text-double-crlf.ply": partial(ply, order=None, real="double", newline="\r\n"),
    "colors.glb": by_trimesh,
    "colors.off": off,
    "colors.wrl": vrml,
    "packed.wrl": partial(vrml, pack=gzip.compress),
    "text.vtk": partial(by_vtk, mode="SetFileTypeToASCII"),
    "binary.vtk": partial(by_vtk, mode="SetFileTypeToBinary"),
    "text.vtp": partial(by_vtk, mode="SetDataModeToAscii"),
    "appended.vtp": partial(by_vtk, mode="SetDataModeToAppended"),
}
TEXTURED = {
    "materials.obj": obj_textured,
    "vertex-uv.ply": partial(ply, texture="vertex"),
    "corner-uv.ply": partial(ply, texture="corner"),
    "corner-uv-text.ply": partial(ply, texture="corner", order=None),
    "texture.glb": partial(by_trimesh, textured=True),
    "nodes.gltf": gltf,
    "embedded.gltf": partial(gltf, embedded=True),
    "transformed.wrl": partial(vrml, textured=True),
}
BARE = {
    "plain.obj": obj,
    "TABS-CRLF.OBJ": partial(obj, vertex="v\t%.9g\t%.9g\t%.9g \r\n", face="f\t%d//1\t%d//1  %d//1\r\n"),
    "negative-exponents.obj": partial(obj, vertex="v %+.8E %.8e %.8e # a point\n", relative=True),
    "binary.stl": by_trimesh,
    "text.stl": partial(by_trimesh, file_type="stl_ascii"),
    "plain.off": by_trimesh,
}
CLOUDS = {
    "cloud.ply": partial(ply, faces=False),
    "cloud-text.ply": partial(ply, faces=False, order=None),
    "plain.xyz": xyz,
    "colors.xyz": partial(xyz, line="%.9g,%.9g,%.9g,%d,%d,%d\r\n", title="//X,Y,Z,R,G,B\r\n"),
}
GRIDS = {"range.abs": frgc, "packed.abs.gz": frgc, "range.bnt": bosphorus}
