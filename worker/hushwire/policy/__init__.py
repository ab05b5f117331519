"""From scores to verdicts: thresholds, phrases, and the words at fault."""
