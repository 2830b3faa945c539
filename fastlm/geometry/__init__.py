"""Geometry on bare arrays, with checked arguments, for programs that embed it."""

from fastlm.geometry.bending import bending_energy
from fastlm.geometry.correlation import correlate
from fastlm.geometry.curvatures import Curvature, curvature
from fastlm.geometry.grids import interpolate_grid
from fastlm.geometry.marching import FastMarcher, farthest_points, fast_march

__all__ = [
    "Curvature",
    "FastMarcher",
    "bending_energy",
    "correlate",
    "curvature",
    "farthest_points",
    "fast_march",
    "interpolate_grid",
]
