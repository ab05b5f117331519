"""The models of the published study."""
