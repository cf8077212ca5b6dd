"""Validation of source records and their ingestion into a store."""
