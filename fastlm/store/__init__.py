"""The results file: one HDF5 file that is only ever replaced whole, and a journal beside it while work is added."""

from fastlm.store.reader import Results, open_results
from fastlm.store.records import Correction, Header, Source, StoredTemplate
from fastlm.store.writer import ResultsWriter, write_results

__all__ = [
    "Correction",
    "Header",
    "Results",
    "ResultsWriter",
    "Source",
    "StoredTemplate",
    "open_results",
    "write_results",
]
