"""Embeddings, concept weights and sentence scores."""
