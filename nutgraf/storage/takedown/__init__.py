"""The takedown registry, and erasure of the registered articles."""
