"""Reads corpora and word vectors, and makes the training rows of them."""
