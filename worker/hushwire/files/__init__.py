"""Tables of comments: reading them as people save them, and writing them back with scores."""
