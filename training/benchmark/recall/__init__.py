"""The recall benchmark: references from memory on a topic, checked against the sources."""
