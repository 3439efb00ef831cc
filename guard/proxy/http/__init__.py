"""The server: its routes, its limits and its metrics."""
