"""Distances, angles, indices, areas and asymmetry, each with an uncertainty."""

from fastlm.measuring.definitions import Measure
from fastlm.measuring.measurements import Measurements, Scores
from fastlm.measuring.table import measure

__all__ = ["Measure", "Measurements", "Scores", "measure"]
