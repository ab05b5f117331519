"""Changing the model and the policy while they serve. It knows nothing of Kafka or HTTP."""
