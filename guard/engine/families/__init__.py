"""The architectures: their sizes and sites, and a layer of each."""
