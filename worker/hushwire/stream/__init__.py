"""The Kafka worker: decoding, the consume loop, publishing and committing, supervision."""
