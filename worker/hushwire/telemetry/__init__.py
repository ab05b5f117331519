"""Metrics, health and logs, shared by the Kafka worker and the HTTP server."""
