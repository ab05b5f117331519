"""The scoring pipeline, and the Moderator that applies a policy to it."""
