"""One face over time: a pair of scans, and sequences of frames."""
