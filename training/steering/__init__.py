"""Steering where the model knows the answer and still gets it wrong, after WACK."""
