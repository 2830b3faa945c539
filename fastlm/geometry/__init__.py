"""Geometry on bare arrays. The names here check their arguments, for programs that embed them."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
