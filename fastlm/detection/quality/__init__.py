"""How far to trust a fit: a radius for each point, and the reasons to review a scan."""
