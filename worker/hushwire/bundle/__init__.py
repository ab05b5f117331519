"""The bundle format: its manifest, and one module for each kind of part."""
