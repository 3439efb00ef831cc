"""Judging what a citation says beyond the five fields. Each step takes more proof than the last, as for a field."""
