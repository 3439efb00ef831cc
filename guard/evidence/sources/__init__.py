"""The scholarly services, one module each, behind `base.Service`."""
