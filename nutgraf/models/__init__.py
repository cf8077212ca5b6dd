"""Algorithms and networks on arrays and strings."""
