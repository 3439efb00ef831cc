"""The same taps, inside vLLM's workers. This reaches into its internals, and so supports one release."""
