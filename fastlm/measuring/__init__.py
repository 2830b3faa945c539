"""Distances, angles and indices, each with an uncertainty."""
