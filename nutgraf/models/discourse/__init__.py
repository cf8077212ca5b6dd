"""The context that a sentence requires, and the order of a summary's sentences."""
