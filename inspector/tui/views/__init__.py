"""The views. A new one is a file with a `View`, and a place in `registry.VIEWS`."""
