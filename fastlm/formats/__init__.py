"""Reading and writing scans and landmarks."""

from fastlm.formats.landmarks import LANDMARK_SUFFIXES, read_landmarks, read_specimens, write_landmarks
from fastlm.formats.names import match_names
from fastlm.formats.scans import SCAN_SUFFIXES, read_scan
from fastlm.formats.scans.objects import as_scan
from fastlm.formats.scans.writing import write_scan
from fastlm.formats.table import write_csv

__all__ = [
    "LANDMARK_SUFFIXES",
    "SCAN_SUFFIXES",
    "as_scan",
    "match_names",
    "read_landmarks",
    "read_scan",
    "read_specimens",
    "write_csv",
    "write_landmarks",
    "write_scan",
]
