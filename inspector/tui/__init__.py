"""The terminal app. Presentation only: it reads the same analysis as `check` and `export`."""
