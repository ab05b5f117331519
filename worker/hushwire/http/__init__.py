"""The HTTP APIs and the try-it page."""
