"""Name detection and coreference resolution."""
