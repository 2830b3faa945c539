"""Faces side by side: Procrustes alignment, the mean face, principal components, outliers and asymmetry."""

from fastlm.cohort.aligning import Aligned, align_results
from fastlm.cohort.effects import Contrast, Effect, Effects, fit_effects
from fastlm.cohort.shapes import align
from fastlm.cohort.studying import Cohort, study
from fastlm.geometry.procrustes import Alignment

__all__ = [
    "Aligned",
    "Alignment",
    "Cohort",
    "Contrast",
    "Effect",
    "Effects",
    "align",
    "align_results",
    "fit_effects",
    "study",
]
