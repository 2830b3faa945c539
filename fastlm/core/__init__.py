"""The values that every layer shares: scans, landmarks, results, units and errors."""
