"""Article retrieval and question answering."""
