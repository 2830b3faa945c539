"""The errors that fastlm raises. Each message names the file, where there is one, and the cause."""


class FastlmError(Exception):
    """The base of every error that bad input causes."""


class ArgumentError(FastlmError, ValueError):
    """A call or an option that cannot be right."""


class ScanError(FastlmError):
    """A scan that cannot be read or used."""


class NoFaceError(ScanError):
    """A surface with no face on it."""


class ComparisonError(FastlmError):
    """Two scans that cannot be compared."""


class LandmarkError(FastlmError):
    """Landmarks that cannot be read or used."""


class ModelError(FastlmError):
    """A model that cannot be read, built or used as asked."""


class ResultsError(FastlmError):
    """A results file that cannot be read or written."""


class BusyError(ResultsError):
    """A results file that another fastlm is writing to. Nothing was stored, so try again later."""


class ConflictError(ResultsError):
    """An edit that was made from a view of a scan that has since changed. Nothing was stored."""


class OutputError(FastlmError):
    """A file that cannot be written."""


def raise_if_interrupted(error: BaseException) -> None:
    """Raise the Ctrl-C behind an error, if there is one. Numba passes it on as a SystemError."""
    behind: BaseException | None = error
    while behind is not None and not isinstance(behind, KeyboardInterrupt):
        behind = behind.__context__
    if behind is not None:
        raise behind
