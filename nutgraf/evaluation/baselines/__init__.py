"""Baselines from the PG-MMR and fuzzy ranking papers that have no library implementation."""
