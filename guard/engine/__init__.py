"""Runs a model and reads its hidden states. `messages` and `pack` can be imported without torch."""
