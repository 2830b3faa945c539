"""The seeded recipe that makes the shipped model from simulated scans. Run it as `python -m fastlm.recipe`."""
