"""What is usual at an age and sex, and how far a face departs from it."""

from fastlm.cohort.norms.learning import learn_norms
from fastlm.cohort.norms.norms import Departure, Norms
from fastlm.cohort.norms.published import PublishedNorms
from fastlm.cohort.norms.storage import load_norms, save_norms

__all__ = ["Departure", "Norms", "PublishedNorms", "learn_norms", "load_norms", "save_norms"]
