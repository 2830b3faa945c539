"""Models: a template, and the learned stages that put it on a scan."""

from fastlm.model.model import Model, load_model
from fastlm.model.parts import Anchors, Calibration, Finder, Locator, Network, ShapeModel, Template

__all__ = ["Anchors", "Calibration", "Finder", "Locator", "Model", "Network", "ShapeModel", "Template", "load_model"]
