"""Where replies come from: the model that this server runs, or another server."""
