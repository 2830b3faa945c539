"""Models of your own: trained on labelled scans (Zhao et al.), or built from unlabelled ones (Gilani et al.)."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
