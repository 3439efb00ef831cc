"""Field-specific hallucination neurons: finding them, and testing what scaling them does."""
