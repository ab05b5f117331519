"""Corpora, recipes, models and the cross-validated study."""
