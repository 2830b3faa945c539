"""Numba kernels on bare arrays, one operation a file. They check nothing: callers validate."""
