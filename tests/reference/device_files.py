"""Saving one mesh as phones and depth cameras do, through other programs' libraries."""

import base64
import io
import json
from functools import partial

import numpy as np
from PIL import Image

from tests.reference.scan_files import SCALE, SHIFT, TURN, save_image


def usd(sample, path, textured=True):
    """Clockwise, below a transform, with coordinates for each corner, and beside points that are not shown."""
    from pxr import Gf, Usd, UsdGeom

    stage = Usd.Stage.CreateNew(str(path))
    UsdGeom.SetStageMetersPerUnit(stage, 0.001)
    root, pose = UsdGeom.Xform.Define(stage, "/Scan"), np.eye(4)
    pose[:3, :3], pose[:3, 3] = TURN.as_matrix() * SCALE, SHIFT
    root.AddTransformOp().Set(Gf.Matrix4d(pose.T.tolist()))
    stage.SetDefaultPrim(root.GetPrim())
    hidden = UsdGeom.Points.Define(stage, "/Scan/Hidden")
    hidden.CreatePointsAttr([(0, 0, 0)])
    hidden.MakeInvisible()
    mesh = UsdGeom.Mesh.Define(stage, "/Scan/Face")
    mesh.CreatePointsAttr((TURN.inv().apply(sample.vertices - SHIFT) / SCALE).astype(np.float32))
    mesh.CreateFaceVertexCountsAttr([3] * len(sample.triangles))
    mesh.CreateFaceVertexIndicesAttr(sample.triangles[:, ::-1].ravel().tolist())
    mesh.CreateOrientationAttr("leftHanded")
    if textured:
        usd_texture(stage, mesh, sample.uv, f"./maps/{save_image(sample, path.parent / 'maps' / 'skin.png')}")
    else:
        mesh.CreateDisplayColorPrimvar("vertex").Set((sample.colors / 255).astype(np.float32))
    stage.Save()


def plain_usdz(sample, path):
    """The arrays as they are, with a colour for each corner."""
    from pxr import Usd, UsdGeom, UsdUtils

    stage = Usd.Stage.CreateNew(str(path.with_suffix(".usdc")))
    mesh = UsdGeom.Mesh.Define(stage, "/Face")
    mesh.CreatePointsAttr(sample.vertices.astype(np.float32))
    mesh.CreateFaceVertexCountsAttr([3] * len(sample.triangles))
    mesh.CreateFaceVertexIndicesAttr(sample.triangles.ravel().tolist())
    colors = (sample.colors / 255).astype(np.float32)[sample.triangles.ravel()]
    mesh.CreateDisplayColorPrimvar("faceVarying").Set(colors)
    stage.Save()
    assert UsdUtils.CreateNewUsdzPackage(stage.GetRootLayer().identifier, str(path))


def usd_texture(stage, mesh, uv, image):
    from pxr import Sdf, UsdGeom, UsdShade

    types, material = Sdf.ValueTypeNames, UsdShade.Material.Define(stage, "/Scan/Skin")
    primvar = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("UVMap", types.TexCoord2fArray, "faceVarying")
    primvar.Set(uv.astype(np.float32))
    primvar.SetIndices(mesh.GetFaceVertexIndicesAttr().Get())
    shaders = [UsdShade.Shader.Define(stage, f"/Scan/Skin/{name}") for name in ("Surface", "Map", "St")]
    for shader, kind in zip(shaders, ("UsdPreviewSurface", "UsdUVTexture", "UsdPrimvarReader_float2"), strict=True):
        shader.CreateIdAttr(kind)
    surface, texture, reader = shaders
    material.CreateInput("stName", types.String).Set("UVMap")
    reader.CreateInput("varname", types.String).ConnectToSource(material.GetInput("stName"))
    texture.CreateInput("file", types.Asset).Set(image)
    texture.CreateInput("st", types.Float2).ConnectToSource(reader.CreateOutput("result", types.Float2))
    surface.CreateInput("diffuseColor", types.Color3f).ConnectToSource(texture.CreateOutput("rgb", types.Float3))
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", types.Token))
    UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(material)


def usdz(sample, path):
    """The root layer only refers to the one with the mesh."""
    from pxr import Usd, UsdUtils

    usd(sample, path.with_name(f"{path.stem}-mesh.usdc"))
    root = Usd.Stage.CreateNew(str(path.with_name(f"{path.stem}-root.usda")))
    root.DefinePrim("/Head").GetReferences().AddReference(f"./{path.stem}-mesh.usdc")
    root.Save()
    assert UsdUtils.CreateNewUsdzPackage(root.GetRootLayer().identifier, str(path))


def data_uri(data):
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"


def draco(sample, path, bits=14):
    """A bare file, or one within a glTF. Blender's default is 14 bits."""
    import DracoPy

    encode = partial(DracoPy.encode, sample.vertices, sample.triangles, quantization_bits=bits)
    if path.suffix == ".drc":
        path.write_bytes(encode(colors=sample.colors))
        return
    data = encode(tex_coord=sample.uv * (1, -1) + (0, 1))
    decoded, image = DracoPy.decode(data), io.BytesIO()
    Image.fromarray(sample.image).save(image, "PNG")
    kinds = {"POSITION": DracoPy.AttributeType.POSITION, "TEXCOORD_0": DracoPy.AttributeType.TEX_COORD}
    packed = {name: decoded.get_attribute_by_type(kind)["unique_id"] for name, kind in kinds.items()}
    extension = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": packed}}
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0, "extensions": extension}
    document = {
        "asset": {"version": "2.0"},
        "extensionsRequired": list(extension),
        "buffers": [{"uri": data_uri(data), "byteLength": len(data)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "accessors": [
            *({"componentType": 5126, "count": len(decoded.points), "type": kind} for kind in ("VEC3", "VEC2")),
            {"componentType": 5125, "count": decoded.faces.size, "type": "SCALAR"},
        ],
        "images": [{"uri": data_uri(image.getvalue())}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "meshes": [{"primitives": [primitive]}],
        "nodes": [{"mesh": 0}],
    }
    path.write_text(json.dumps(document))


class Rig:
    """A GLB that pygltflib writes."""

    def __init__(self):
        import pygltflib

        self.library, self.file, self.blob = pygltflib, pygltflib.GLTF2(), b""

    def view(self, values):
        view = self.library.BufferView(buffer=0, byteOffset=len(self.blob), byteLength=values.nbytes)
        self.file.bufferViews.append(view)
        self.blob += values.tobytes() + bytes(-values.nbytes % 4)
        return len(self.file.bufferViews) - 1

    def add(self, values, dtype="<f4", **fields):
        values = np.asarray(values).astype(dtype).reshape(len(values), -1)
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]]
        code = {"<f4": 5126, "<u4": 5125, "<u2": 5123, "u1": 5121}[dtype]
        fields = {"bufferView": None if "sparse" in fields else self.view(values)} | fields
        self.file.accessors.append(self.library.Accessor(componentType=code, count=len(values), type=kind, **fields))
        return len(self.file.accessors) - 1

    def save(self, path, primitives, nodes=({"mesh": 0},), **mesh):
        self.file.meshes = [self.library.Mesh(primitives=[self.library.Primitive(**one) for one in primitives], **mesh)]
        self.file.nodes = [self.library.Node(**node) for node in nodes]
        self.file.buffers = [self.library.Buffer(byteLength=len(self.blob))]
        self.file.set_binary_blob(self.blob)
        self.file.save_binary(path)


def gltf_fans(sample, path):
    """Triangles that follow on round one vertex make fans, each with its own vertices, and the others make a list."""
    rig, fans, primitives = Rig(), [], []
    for a, b, c in sample.triangles.tolist():
        if fans and (fans[-1][0], fans[-1][-1]) == (a, b):
            fans[-1].append(c)
        else:
            fans.append([a, b, c])
    long = [fan for fan in fans if len(fan) > 3][:4]
    rest = [[fan[0], *fan[step : step + 2]] for fan in fans if fan not in long for step in range(1, len(fan) - 1)]
    for rows in (*long, slice(None)):
        colors = rig.add(sample.colors[rows], "u1", normalized=True)
        primitives.append({"attributes": {"POSITION": rig.add(sample.vertices[rows]), "COLOR_0": colors}, "mode": 6})
    primitives[-1] |= {"mode": 4, "indices": rig.add(np.ravel(rest), "<u4")}
    rig.save(path, primitives)


def gltf_rigged(sample, path):
    """Two morph targets, one of them sparse, and two joints bring the mesh to where it was."""
    rig, rng, count = Rig(), np.random.default_rng(0), len(sample.vertices)
    share = np.linspace(0, 65535, count).round()[:, None]
    turned, shifted, bind = np.eye(4), np.eye(4), np.eye(4)
    turned[:3, :3], turned[:3, 3], shifted[:3, 3], bind[:3, 3] = TURN.as_matrix(), SHIFT, SCALE, (1, -2, 3)
    blend = (share[..., None] * turned + (65535 - share[..., None]) * (turned @ shifted @ bind)) / 65535
    morphed = np.linalg.solve(blend, np.column_stack([sample.vertices, np.ones(count)])[..., None])[:, :3, 0]
    dense, sparse = rng.normal(0, 4, (2, count, 3)).astype("<f4")
    sparse[1::2] = 0
    library, rows = rig.library, np.arange(0, count, 2, dtype="<u4")
    listed = library.Sparse(
        count=len(rows),
        indices=library.AccessorSparseIndices(bufferView=rig.view(rows), componentType=5125),
        values=library.AccessorSparseValues(bufferView=rig.view(sparse[rows])),
    )
    attributes = {
        "POSITION": rig.add(morphed - 0.5 * dense - sparse),
        "COLOR_0": rig.add(sample.colors / 255),
        "JOINTS_0": rig.add(np.tile([0, 1, 0, 0], (count, 1)), "u1"),
        "WEIGHTS_0": rig.add(np.hstack([share, 65535 - share, np.zeros((count, 2))]), "<u2", normalized=True),
    }
    targets = [{"POSITION": rig.add(dense)}, {"POSITION": rig.add(sparse, sparse=listed)}]
    rig.file.skins = [library.Skin(joints=[1, 2], inverseBindMatrices=rig.add([np.eye(4), bind.T]))]
    nodes = [
        {"mesh": 0, "skin": 0, "translation": [500, 0, 0]},  # a skinned node's own place does not count
        {"translation": SHIFT.tolist(), "rotation": TURN.as_quat().tolist(), "children": [2]},
        {"translation": SCALE.tolist()},
    ]
    primitive = {"attributes": attributes, "indices": rig.add(sample.triangles.ravel(), "<u4"), "targets": targets}
    rig.save(path, [primitive], nodes, weights=[0.5, 1])


def pcd(sample, path, encoding):
    from pypcd4 import Encoding, PointCloud

    colors = PointCloud.encode_rgb(sample.colors).astype(np.float32)
    kind = np.uint32 if encoding == "ascii" else np.float32  # as PCL writes it
    columns = [*sample.vertices.astype(np.float32).T, colors.view(kind)]
    PointCloud.from_points(columns, ("x", "y", "z", "rgb"), (np.float32,) * 3 + (kind,)).save(path, Encoding(encoding))


def text_cloud(sample, path, header="", delimiter=" ", intensity=False):
    table = np.hstack([sample.vertices, np.full((len(sample.vertices), int(intensity)), -1024), sample.colors])
    np.savetxt(path, table, "%.9g", delimiter, header=header.format(len(table)), comments="")


# File name -> its writer, and the library that this needs.
MESHES = {
    "plain.usdz": (plain_usdz, "pxr"),
    "phone.usdz": (usdz, "pxr"),
    "texture.usdc": (usd, "pxr"),
    "colors.usda": (partial(usd, textured=False), "pxr"),
    "fans.glb": (gltf_fans, "pygltflib"),
    "rigged.glb": (gltf_rigged, "pygltflib"),
}
LOSSY = {"draco.gltf": (draco, "DracoPy"), "colors.drc": (draco, "DracoPy")}
CLOUDS = {
    **{f"{kind}.pcd": (partial(pcd, encoding=kind), "pypcd4") for kind in ("ascii", "binary", "binary_compressed")},
    "cloud.asc": (partial(text_cloud, header="# A scanner\n# New Model"), "numpy"),
    "cloud.txt": (partial(text_cloud, header="//X,Y,Z,R,G,B", delimiter=","), "numpy"),
    "leica.pts": (partial(text_cloud, header="{}", intensity=True), "numpy"),
}
WRITERS = MESHES | LOSSY | CLOUDS
