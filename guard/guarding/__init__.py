"""A reply's events in, guarded events out: scoring, look-ups, repair and notes. It knows no HTTP."""
