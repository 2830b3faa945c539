"""Many scans at once: running them into one results file, and keeping it in step with a person's work."""
