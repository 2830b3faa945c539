"""Finding the face in a scan, from shape alone, in any frame and unit."""

from fastlm.finding.face import Face, cut_out, find_face

__all__ = ["Face", "cut_out", "find_face"]
