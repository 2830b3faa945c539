"""The program that runs OpenUSD, which crashes on some damaged files, and gives the surfaces that a stage shows."""

import posixpath
import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Ar, Sdf, Tf, Usd, UsdGeom, UsdShade

FIRST = Usd.TimeCode.EarliestTime()  # an animation's first frame, or else the only value
ONE_FILE = "export it as one USDZ file"


class Refused(Exception):
    """A sound stage that would be misread."""


def answer(request: tuple[str, list[str], int, int]) -> Any:
    """For a path, its members if it is a USDZ, and the most parts and vertices: a message, or (refusal, parts)."""
    path, members, most_parts, most_vertices = request
    parts, vertices = [], 0
    try:
        layer = Sdf.Layer.FindOrOpen(path)
        if not layer:
            return "it is not USD"
        _check_contained(layer, path, members)
        stage = Usd.Stage.Open(layer)
        for prim in _shown(stage):
            parts.append(_part(prim))
            if len(parts) > most_parts or (vertices := vertices + len(parts[-1]["vertices"])) > most_vertices:
                raise Refused(f"it passes the limit of {most_parts:,} parts or {most_vertices:,} vertices")
    except Refused as refusal:
        return str(refusal), []
    except Tf.ErrorException as error:
        return re.sub(r"(?s)^.*? at line \d+ in file \S+ : ", "", str(error)).strip("'\n\t ").splitlines()[0]
    except (ValueError, TypeError, LookupError, MemoryError) as error:
        return f"a value has the wrong form: {error}"
    return "", parts


def _check_contained(root: Any, path: str, members: list[str]) -> None:
    """Before the stage is composed, which would open whatever it names, on this machine or on a network share."""
    waiting, seen = [(root, members[0] if members else "")], set()
    while waiting:
        layer, name = waiting.pop()
        for asset in filter(None, layer.GetCompositionAssetDependencies()):
            member = _beside(name, asset)
            if member not in members or member.lower().endswith(".usdz"):
                raise Refused(f"a part of the scene is in another file, {asset[:100]!r}; {ONE_FILE}")
            if member not in seen:
                seen.add(member)
                if not (inner := Sdf.Layer.FindOrOpen(Ar.JoinPackageRelativePath(path, member))):
                    raise Refused(f"its part {member[:100]!r} is not USD")
                waiting.append((inner, member))


def _beside(member: str, asset: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), asset))


def _shown(stage: Any) -> Iterator[Any]:
    prims = iter(Usd.PrimRange.Stage(stage, Usd.TraverseInstanceProxies()))
    for prim in prims:
        if prim.HasAuthoredMetadata("clips"):
            raise Refused(f"its values are in other files (clips); {ONE_FILE}")
        look = UsdGeom.Imageable(prim)
        if prim.IsA(UsdGeom.PointInstancer) or (
            look
            and (
                look.GetVisibilityAttr().Get(FIRST) == "invisible" or look.GetPurposeAttr().Get() in ("guide", "proxy")
            )
        ):
            prims.PruneChildren()
        elif prim.IsA(UsdGeom.Mesh) or prim.IsA(UsdGeom.Points):
            moved = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("skel:jointIndices")
            if (moved and moved.HasAuthoredValue()) or prim.GetAttribute("skel:blendShapes").HasAuthoredValue():
                raise Refused("a skeleton or blend shapes deform it; export it with the pose applied, or as GLB")
            yield prim


def _values(attribute: Any, dtype: type) -> np.ndarray:
    values = attribute.Get(FIRST)
    return np.array([] if values is None else values, dtype)


def _part(prim: Any) -> dict[str, Any]:
    part: dict[str, Any] = {
        "vertices": _values(UsdGeom.PointBased(prim).GetPointsAttr(), np.float32).reshape(-1, 3),
        "pose": np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(FIRST)).T,  # USD's vectors are rows
        "colors": _primvar(prim, "displayColor"),
    }
    if mesh := UsdGeom.Mesh(prim):
        subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
        owners = [(prim, None), *((one.GetPrim(), _values(one.GetIndicesAttr(), np.int32)) for one in subsets)]
        textures = [(faces, *_texture(owner)) for owner, faces in owners]
        part |= {
            "sizes": _values(mesh.GetFaceVertexCountsAttr(), np.int64),
            "corners": _values(mesh.GetFaceVertexIndicesAttr(), np.int32),
            "holes": _values(mesh.GetHoleIndicesAttr(), np.int32),
            "clockwise": mesh.GetOrientationAttr().Get() == "leftHanded",
            "textures": [(faces, image, moved) for faces, image, _, moved in textures],
            "uv": _primvar(prim, next((name for _, image, name, _ in textures if image), "st")),
        }
    return part


def _primvar(prim: Any, name: str) -> tuple[np.ndarray, bool] | None:
    """Its values, and whether they belong to the corners and not to the vertices."""
    primvar = UsdGeom.PrimvarsAPI(prim).GetPrimvar(name)
    if not primvar or primvar.GetInterpolation() not in ("vertex", "varying", "faceVarying"):
        return None
    values = primvar.ComputeFlattened(FIRST)
    return None if values is None else (np.array(values, np.float32), primvar.GetInterpolation() == "faceVarying")


def _texture(prim: Any) -> tuple[str, str, bool]:
    """The image that colours a prim or "", the name of its coordinates, and whether those are transformed."""
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
    surface = material.ComputeSurfaceSource()[0] if material else None
    # Scanning apps often make a face emit its colour, so that viewers do not light it.
    texture = _shader_behind(surface, "diffuseColor") or _shader_behind(surface, "emissiveColor")
    file = _behind(texture, "file")
    # From the layer itself: asking the attribute would look for the file, wherever that is.
    specs = [spec for spec in file.GetPropertyStack() if isinstance(spec.default, Sdf.AssetPath)] if file else []
    if not specs:
        return "", "", False
    reader, moved = _shader_behind(texture, "st"), False
    if reader and reader.GetIdAttr().Get() == "UsdTransform2d":
        given = ((_behind(reader, name), name == "scale") for name in ("rotation", "scale", "translation"))
        moved = any(value and (_values(value, float) != neutral).any() for value, neutral in given)
        reader = _shader_behind(reader, "in")
    name, member = _behind(reader, "varname"), Ar.SplitPackageRelativePathOuter(specs[0].layer.identifier)[1]
    return _beside(member, specs[0].default.path), str(name.Get()) if name else "st", moved


def _behind(shader: Any, name: str) -> Any:
    """The attribute that gives an input its value."""
    given = shader.GetInput(name) if shader else None
    return next(iter(given.GetValueProducingAttributes()), None) if given else None


def _shader_behind(shader: Any, name: str) -> Any:
    source = _behind(shader, name)
    return UsdShade.Shader(source.GetPrim()) if source and source.GetName().startswith("outputs:") else None


if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).parents[1] / "serving.py"))["serve"](answer)
