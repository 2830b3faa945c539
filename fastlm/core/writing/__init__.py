"""Writing files so that nothing is lost, half written or made more readable than it was."""
