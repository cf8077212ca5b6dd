"""Sentence clustering and the selection ILP."""
