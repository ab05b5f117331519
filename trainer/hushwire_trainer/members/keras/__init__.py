"""Builds and trains networks with Keras."""
