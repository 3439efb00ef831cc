"""The scholarly services. To add one, write its module and name its class in `registry.py`."""
