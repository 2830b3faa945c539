"""Building a model from scans that have no labels (Gilani, Shafait and Mian, CVPR 2015)."""

from fastlm.building.build import build_model

__all__ = ["build_model"]
