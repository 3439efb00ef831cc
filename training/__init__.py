"""Builds a pack from a model's own references. It uses `guard` only through `guard.toolkit`."""
