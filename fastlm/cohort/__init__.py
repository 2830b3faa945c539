"""Faces side by side: Procrustes alignment, the mean face, principal components, outliers and asymmetry."""

from fastlm.cohort.aligning import Aligned, align_results
from fastlm.cohort.shapes import align
from fastlm.cohort.studying import Cohort, study
from fastlm.geometry.procrustes import Alignment

__all__ = ["Aligned", "Alignment", "Cohort", "align", "align_results", "study"]
