"""Attach per-person files to the right workers in Workday."""
