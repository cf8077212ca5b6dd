"""Segmentation, tokenization and cleaning of article text."""
