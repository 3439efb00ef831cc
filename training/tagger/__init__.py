"""Trains and scores the tagger that `guard.references` uses on free text."""
