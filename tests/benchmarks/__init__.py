"""Benchmarks. They are no tests: `python -m tests.benchmarks --help` lists them."""
