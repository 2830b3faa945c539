"""Anatomical landmarks and dense correspondence on 3D face scans, with no clicks."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
