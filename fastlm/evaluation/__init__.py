"""The error of results against labels, and their agreement with raters."""

from fastlm.evaluation.errors import Evaluation, evaluate
from fastlm.evaluation.validation import Validation, validate

__all__ = ["Evaluation", "Validation", "evaluate", "validate"]
