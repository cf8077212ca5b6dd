"""English word lists and patterns: data only."""
