"""From a topic to real works on it."""
