"""Meshes as the kernels want them, and what every stage asks of one: range maps, closest points and poses."""
