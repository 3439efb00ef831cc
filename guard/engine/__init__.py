"""Runs a model and reads its hidden states. `messages` can be imported without torch or NumPy."""
