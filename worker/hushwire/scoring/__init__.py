"""From comments to verdicts: ensembles, policy and spans."""
