"""Detection of page boilerplate: text in an article that is not part of its story."""
