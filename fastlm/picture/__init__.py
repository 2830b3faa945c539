"""Pictures of scans and results, with no OpenGL."""

from fastlm.picture.faces import picture
from fastlm.picture.painting import paint

__all__ = ["paint", "picture"]
