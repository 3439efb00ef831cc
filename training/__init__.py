"""Builds a pack from a model's own references. Imports `guard`; `guard` never imports it."""
