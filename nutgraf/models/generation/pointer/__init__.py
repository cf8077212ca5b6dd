"""The pointer-generator: its vocabulary, network, training and decoding."""
