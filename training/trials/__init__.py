"""Trying mitigations on held-out questions, and scoring the replies."""
