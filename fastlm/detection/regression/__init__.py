"""Landmark regression: each target point has a small network that looks at the range maps around it."""
