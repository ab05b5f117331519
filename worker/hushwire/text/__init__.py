"""Reading comments: markup, words, disguises and passages."""
