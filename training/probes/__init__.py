"""Fitting, calibrating and testing a probe for each field."""
