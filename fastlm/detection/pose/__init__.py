"""Pose estimation: finding the face in a scan, from shape alone, in any frame and unit."""
