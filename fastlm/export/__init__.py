"""Results as the files that other programs read."""
