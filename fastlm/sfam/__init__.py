"""The statistical facial feature model of Zhao, Dellandréa, Chen and Kakadiaris (2011), and its occlusion classes."""

from fastlm.sfam.stages import occlusion_class, sfam_guides

__all__ = ["occlusion_class", "sfam_guides"]
