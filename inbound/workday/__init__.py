"""Talking to a Workday tenant."""
