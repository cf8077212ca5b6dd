"""Grouping of articles into events, and of events into threads."""
