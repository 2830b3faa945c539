"""Locating the guide points: each has a small network, its expert, that looks at the range maps around it."""

from fastlm.locating.locate import locate

__all__ = ["locate"]
