"""Serving and checking. The public surface is the `citeprobe` command and its routes; modules are internal."""
