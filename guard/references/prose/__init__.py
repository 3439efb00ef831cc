"""References in prose and lists. The segmenter cuts lines into blocks, and the entry reader gathers those into entries."""
