"""Pictures of scans and results, with no OpenGL."""

from fastlm.picture.faces import picture

__all__ = ["picture"]
