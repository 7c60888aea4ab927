"""Replay: a recording stands in for the provider."""
