"""Convert bytes, markup and web pages to visible plain text."""
