"""`fastlm review`: a page on this machine, for checking and correcting a study, or for picking a protocol."""
