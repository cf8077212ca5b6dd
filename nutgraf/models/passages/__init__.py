"""Models for a summary that opens with one article's lead and adds passages of other articles."""
