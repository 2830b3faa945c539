"""Models: a template, and the learned stages that put it on a scan."""

from fastlm.model.model import Model, load_model
from fastlm.model.network import Network
from fastlm.model.parts import (
    BarycentricPoints,
    Calibration,
    LandmarkRegressor,
    PoseEstimator,
    ShapeModel,
    Template,
)

__all__ = [
    "BarycentricPoints",
    "Calibration",
    "LandmarkRegressor",
    "Model",
    "Network",
    "PoseEstimator",
    "ShapeModel",
    "Template",
    "load_model",
]
