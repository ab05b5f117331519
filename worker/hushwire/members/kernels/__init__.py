"""The compiled inner loops of the members."""
