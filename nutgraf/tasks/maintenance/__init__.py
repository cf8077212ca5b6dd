"""Store verification, garbage collection and takedowns."""
