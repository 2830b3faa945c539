"""CT and MR volumes. Each is read as the outer skin of the head in it, in the volume's own patient coordinates."""
