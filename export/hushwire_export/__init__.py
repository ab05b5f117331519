"""Turns a training run into a bundle, checking each member against its original."""
