from .building.build import build_model as build_model
from .train import TrainingWarning as TrainingWarning
from .train import train_model as train_model
