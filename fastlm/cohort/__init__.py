"""Faces side by side: Procrustes alignment, the mean face, principal components, outliers and asymmetry."""

from fastlm.cohort.aligning import Aligned, align_results
from fastlm.cohort.procrustes import Alignment, align

__all__ = ["Aligned", "Alignment", "align", "align_results"]
