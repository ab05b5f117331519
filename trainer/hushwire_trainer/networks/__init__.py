"""Neural networks over fixed word vectors: building, fitting and saving them."""
