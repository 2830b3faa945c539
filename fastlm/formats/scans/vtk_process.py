"""The program that runs VTK's readers, which crash on some damaged files. It imports nothing of fastlm."""

import os
import re
import runpy
from pathlib import Path
from typing import Any


def answer(path: str) -> Any:
    """A file's `arrays`, or a message."""
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

    log = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(log)
    surface = read(path)
    # The readers give what they could read, and only their log tells that it is not all.
    complaint = re.search(r"(?m)^(?:ERROR|Generic Warning|Warning).*\n(?:vtk\w+ \(\w+\): )?(.*)", log.GetOutput())
    return complaint[1] if complaint else "it holds no surface" if surface is None else arrays(surface)


def read(path: str) -> Any:
    if path.lower().endswith(".vtp"):
        from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

        reader: Any = vtkXMLPolyDataReader()
    else:
        from vtkmodules.vtkIOLegacy import vtkDataSetReader

        reader = vtkDataSetReader()
        reader.ReadAllScalarsOn()
        reader.ReadAllColorScalarsOn()
        with open(path, "rb") as file:
            if any(file.readline(512).strip().upper() == b"ASCII" for _ in range(3)):
                # Without a last line break, VTK does not notice that numbers are missing, and leaves them unset.
                file.seek(0)
                text = file.read() + b"\n"
                reader.SetBinaryInputString(text, len(text))
                reader.ReadFromInputStringOn()
    reader.SetFileName(os.fsencode(path))
    reader.Update()
    return reader.GetOutput()


def arrays(surface: Any) -> dict[str, Any]:
    """The points, the polygons as corners and offsets, the colours, and Slicer's space, of any VTK data set."""
    from vtkmodules.util.numpy_support import vtk_to_numpy

    space = surface.GetFieldData().GetAbstractArray("SPACE")
    if not surface.IsA("vtkPolyData"):
        from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter

        surface = _filtered(vtkDataSetSurfaceFilter(), surface)
    if surface.GetNumberOfStrips():
        from vtkmodules.vtkFiltersCore import vtkTriangleFilter

        surface = _filtered(vtkTriangleFilter(), surface)
    data, polygons = surface.GetPointData(), surface.GetPolys()
    given = filter(None, map(data.GetArray, range(data.GetNumberOfArrays())))
    colors = [a for a in given if a.GetDataTypeAsString() == "unsigned char" and a.GetNumberOfComponents() in (3, 4)]
    return {
        "vertices": vtk_to_numpy(surface.GetPoints().GetData()) if surface.GetNumberOfPoints() else [],
        "corners": vtk_to_numpy(polygons.GetConnectivityArray()),
        "offsets": vtk_to_numpy(polygons.GetOffsetsArray()),
        "colors": vtk_to_numpy(colors[0]) if colors else None,
        "space": str(space.GetValue(0)) if space and space.GetNumberOfValues() else "",
    }


def _filtered(step: Any, surface: Any) -> Any:
    step.SetInputData(surface)
    step.Update()
    return step.GetOutput()


if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).parents[1] / "serving.py"))["serve"](answer)
