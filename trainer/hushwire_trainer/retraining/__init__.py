"""`hushwire retrain`: from new labels to a candidate, its comparison and its promotion."""
