"""Grouping, thread linking, sharding and publication of daily editions."""
