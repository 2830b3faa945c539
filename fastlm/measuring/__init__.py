"""Distances, angles and indices, each with an uncertainty."""

from fastlm.measuring.definitions import Measure
from fastlm.measuring.table import Measurements, measure

__all__ = ["Measure", "Measurements", "measure"]
