"""The release. The build reads it from here, since asking the installation would slow every start."""

__version__ = "0.1.0"
