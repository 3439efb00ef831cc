"""Word files: the archive, its text, and the citation managers' fields in it."""
