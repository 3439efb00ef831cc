"""References in prose and lists. Lines are cut into blocks, and blocks are gathered into entries."""
