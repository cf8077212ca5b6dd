"""Detection, resolution and rewriting of relative dates."""
