"""Discard the excerpts and placeholders that news APIs return in place of an article's body."""

import re
from collections.abc import Mapping

from nutgraf.sources.columns import find_candidate_columns
from nutgraf.sources.options import InputOptions

# NewsAPI ends an excerpt with "… [+2817 chars]", and GNews with "... [2817 chars]".
_EXCERPT_MARKER = re.compile(r"\[\+?\d[\d,]* (?:chars|characters|symbols)\]\s*\Z")
_MAX_MARKER_CHARACTERS = 40
_PLAN_PLACEHOLDER = re.compile(r"\s*only available in [a-z ,&]{1,60} plans?\.?\s*", re.IGNORECASE)


def drop_api_excerpts(values: Mapping[str, object], options: InputOptions) -> Mapping[str, object]:
    """Clear placeholder text columns, and excerpt columns if another column has the full text."""
    texts = {
        name: text
        for field, name in find_candidate_columns(tuple(values), options)
        if field == "text" and isinstance(text := values[name], str) and text and not text.isspace()
    }
    placeholders = [name for name, text in texts.items() if _PLAN_PLACEHOLDER.fullmatch(text)]
    excerpts = [
        name
        for name, text in texts.items()
        if _EXCERPT_MARKER.search(text[-_MAX_MARKER_CHARACTERS:])
    ]
    has_complete_text = len(texts) > len(placeholders) + len(excerpts)
    cleared_names = placeholders + excerpts if has_complete_text else placeholders
    return {**values, **dict.fromkeys(cleared_names)} if cleared_names else values
