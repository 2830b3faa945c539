"""The error of results against labels."""

from fastlm.evaluation.errors import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
