"""Reading and writing scans and landmarks."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
