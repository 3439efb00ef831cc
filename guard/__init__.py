"""Serving and checking. The public surface is the command, its routes and `guard.api`. Other modules are internal."""
