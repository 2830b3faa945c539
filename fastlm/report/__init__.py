"""A page for checking a results file by eye, and a page for one person."""

from fastlm.report.person import write_person
from fastlm.report.writing import Report, write_report

__all__ = ["Report", "write_person", "write_report"]
