from .definitions import Measure as Measure
from .measurements import Measurements as Measurements
from .measurements import Scores as Scores
from .table import measure as measure
