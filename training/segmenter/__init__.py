"""Trains the segmenter that `guard.references` cuts prose and bibliographies with."""
