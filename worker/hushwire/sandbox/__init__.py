"""A real Kafka broker on this machine, and the demo that runs on it."""
