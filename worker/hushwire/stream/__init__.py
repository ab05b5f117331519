"""The Kafka worker: the loop that consumes and commits, and moderation as its work."""
