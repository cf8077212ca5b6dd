"""Rule-based checks of a generated sentence against the dependency parses of its sources."""
