"""Text to words. Training and serving share every line of it."""
