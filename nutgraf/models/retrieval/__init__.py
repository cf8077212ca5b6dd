"""Query parsing and relevance scoring."""
