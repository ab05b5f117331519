"""Measures a finished bundle, and chooses thresholds for it."""
