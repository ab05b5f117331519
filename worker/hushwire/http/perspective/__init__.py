"""The Perspective API, as its existing clients speak it."""
