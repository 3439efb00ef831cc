"""Reading a pack, and turning tokens' scores into a field's risk. It needs no torch."""
