"""A page for checking a results file by eye."""

from fastlm.report.writing import Report, write_report

__all__ = ["Report", "write_report"]
