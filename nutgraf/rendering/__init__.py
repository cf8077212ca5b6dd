"""Render summary rows as text, Markdown, JSON Lines, HTML and Atom."""
