"""Registration: the shape model first, then a free deformation, and last a projection onto the scan."""
