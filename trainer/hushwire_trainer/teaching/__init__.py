"""What members learn from larger models."""
