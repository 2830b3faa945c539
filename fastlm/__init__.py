"""Anatomical landmarks and dense correspondence on 3D face scans, with no clicks."""

from importlib import import_module
from typing import Any

from fastlm.errors import (
    ArgumentError,
    FastlmError,
    LandmarkError,
    ModelError,
    NoFaceError,
    OutputError,
    ResultsError,
    ScanError,
)

# Imported on first use, so that `import fastlm` loads neither Numba nor HDF5.
_HOMES = {
    "Landmarks": "fastlm.landmarks",
    "Model": "fastlm.model",
    "Result": "fastlm.result",
    "Scan": "fastlm.scan",
    "build_model": "fastlm.building",
    "detect": "fastlm.pipeline",
    "detect_many": "fastlm.batch",
    "export_results": "fastlm.formats.export",
    "load_model": "fastlm.model",
    "open_results": "fastlm.store",
    "read_landmarks": "fastlm.formats",
    "read_scan": "fastlm.formats",
    "train_model": "fastlm.training",
    "write_landmarks": "fastlm.formats",
    "write_scan": "fastlm.formats",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("fastlm")
    if name == "geometry":
        return import_module("fastlm.geometry")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'fastlm' has no attribute {name!r}")


__all__ = [
    "ArgumentError",
    "FastlmError",
    "LandmarkError",
    "ModelError",
    "NoFaceError",
    "OutputError",
    "ResultsError",
    "ScanError",
    *_HOMES,
]
