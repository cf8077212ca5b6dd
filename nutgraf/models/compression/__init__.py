"""Sentence compression by deletion of optional phrases."""
