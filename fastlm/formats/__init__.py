"""Reading and writing scans and landmarks."""

from fastlm.formats.scans import SCAN_SUFFIXES, read_scan
from fastlm.formats.scans.objects import as_scan
from fastlm.formats.scans.writing import write_scan

__all__ = ["SCAN_SUFFIXES", "as_scan", "read_scan", "write_scan"]
