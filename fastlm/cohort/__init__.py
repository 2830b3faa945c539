"""Faces side by side: alignment, the mean face, principal components, outliers, asymmetry and effects."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
