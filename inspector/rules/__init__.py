"""Checks over the graph, each with its fix. They change nothing. No I/O."""
