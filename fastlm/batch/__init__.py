"""Many scans at once: finding them, running them side by side, and storing what comes of it."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    # On first use, since each worker process imports this package and needs none of the store.
    if name == "detect_many":
        return import_module("fastlm.batch.run").detect_many
    raise AttributeError(f"module 'fastlm.batch' has no attribute {name!r}")
