from .bending import bending_energy as bending_energy
from .correlation import correlate as correlate
from .curvatures import Curvature as Curvature
from .curvatures import curvature as curvature
from .grids import interpolate_grid as interpolate_grid
from .marching import FastMarcher as FastMarcher
from .marching import farthest_points as farthest_points
from .marching import fast_march as fast_march
