"""Writing a value back in the style that was read."""
