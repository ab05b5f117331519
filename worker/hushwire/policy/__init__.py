"""From scores to verdicts: thresholds, phrases, priority, and the words at fault."""
