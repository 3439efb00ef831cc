"""The wire formats that clients speak, each a translation to and from the events of `guard.guarding`."""
