"""The stages of a run, the folder that they work in, and the pack that they write."""
