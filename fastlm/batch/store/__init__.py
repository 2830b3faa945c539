"""The results file: one HDF5 file that is only ever replaced whole, and a journal beside it while work is added."""

from fastlm.batch.store.reader import Results, open_results
from fastlm.batch.store.records import Correction, Header, Source, StoredTemplate
from fastlm.batch.store.writer import ResultsWriter, write_results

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
