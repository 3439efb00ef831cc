"""Files to references with their places; reports; fixes."""
