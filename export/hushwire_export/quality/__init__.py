"""How good a bundle is: the figures and tables of the model card and of `evaluate`."""
