"""Where in the model a field's errors can be read, and whether fields share the signal."""
