"""`ground` mode: showing the model real works, and having it write again what no record confirms."""
