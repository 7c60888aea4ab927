"""Rows, cells and colours: what views are made of, and how it is drawn."""
