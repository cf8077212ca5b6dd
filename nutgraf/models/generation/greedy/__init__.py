"""Greedy decoding with a restricted vocabulary, in tensors of fixed shape."""
