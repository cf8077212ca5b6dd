"""Split an article at its citation boundaries, so that the page needs no character offsets.

Citation offsets count code points, whereas JavaScript strings count UTF-16 units.
"""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

Span = tuple[int, int]
_WHITESPACE = re.compile(r"\s")
_MAX_WORD_CHARACTERS = 40


class Excerpt(NamedTuple):
    segments: list[str | None]  # None marks omitted text
    segment_ranges: dict[Span, Span]  # passage span -> half-open range of indices in `segments`


def build_excerpt(text: str, passages: Collection[Span], context_characters: int) -> Excerpt:
    """Keep `passages`, and about `context_characters` of `text` on both sides of each."""
    windows: list[list[int]] = []
    for start, end in sorted(passages):
        start = _find_word_boundary(text, start - context_characters, start)
        end += context_characters
        end = _find_word_boundary(text, end, end + _MAX_WORD_CHARACTERS)
        if windows and start <= windows[-1][1]:
            windows[-1][1] = max(end, windows[-1][1])
        else:
            windows.append([start, end])
    offsets = sorted({0, len(text), *(offset for span in (*windows, *passages) for offset in span)})
    segments = [
        text[start:end] if any(window[0] <= start < window[1] for window in windows) else None
        for start, end in pairwise(offsets)
    ]
    ranges = {(start, end): (offsets.index(start), offsets.index(end)) for start, end in passages}
    return Excerpt(segments, ranges)


def _find_word_boundary(text: str, min_offset: int, max_offset: int) -> int:
    match = _WHITESPACE.search(text, min_offset, max_offset) if min_offset > 0 else None
    return match.start() if match else min(max(min_offset, 0), len(text))
