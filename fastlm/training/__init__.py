"""Training a model on labelled scans."""

from fastlm.training.gathering import gather
from fastlm.training.train import Training, TrainingWarning, train, train_model

__all__ = ["Training", "TrainingWarning", "gather", "train", "train_model"]
