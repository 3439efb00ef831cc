"""All that `training` may use of `guard`. Each module lists its names in `__all__`, and defines nothing."""
