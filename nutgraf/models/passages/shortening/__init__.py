"""Shorten a sentence to a headline."""
