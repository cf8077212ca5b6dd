"""Split an article into paragraphs, joining hard wraps and skipping datelines and bylines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nutgraf.models.english.patterns import (
    DATELINE_PATTERN,
    METADATA_LINE_PATTERN,
    SENTENCE_OPENER_PATTERN,
    TRAILING_TITLE_PATTERN,
)
from nutgraf.models.text.edits import Span

_LINE_PATTERN = re.compile(r"[^\s\ufeff](?:[^\r\n\u2028\u2029]*\S)?")
_SENTENCE_END_PATTERN = re.compile(r"""[.!?…:]["”’')\]]*$""")
WRAP_COLUMNS = range(30, 133)


def split_paragraphs(text: str) -> list[Span]:
    """Return the span of each paragraph of body text in `text`."""
    paragraphs: list[Span] = []
    for block in _iter_line_blocks(text):
        wrap_width = max(line.end - line.start for line in block)
        merged_spans = block[:1]
        for previous_line, line in pairwise(block):
            if _is_hard_wrap(text[slice(*previous_line)], text[slice(*line)], wrap_width):
                merged_spans[-1] = Span(merged_spans[-1].start, line.end)
            else:
                merged_spans.append(line)
        for start, end in merged_spans:
            # Replace line breaks with spaces so that a wrapped dateline also matches.
            dateline = DATELINE_PATTERN.match(
                re.sub(r"\s", " ", text[start : min(end, start + 160)])
            )
            start += dateline.end() if dateline else 0
            if start < end:
                paragraphs.append(Span(start, end))
    return paragraphs


def _iter_line_blocks(text: str) -> Iterator[list[Span]]:
    """Yield groups of consecutive lines, split at blank lines, tabs, bylines and date lines."""
    block: list[Span] = []
    for match in _LINE_PATTERN.finditer(text):
        gap = text[block[-1].end : match.start()].replace("\r\n", "\n") if block else ""
        is_separated = len(f"{gap}.".splitlines()) > 2 or gap.endswith("\t")
        # A date on a separate line may be the end of a wrapped sentence rather than metadata.
        is_metadata = METADATA_LINE_PATTERN.fullmatch(match[0]) and (
            is_separated
            or not block
            or not text[block[-1].end - 1].islower()
            or match[0][:2] == "By"
        )
        if block and (is_separated or is_metadata):
            yield block
            block = []
        if not is_metadata:
            block.append(Span(*match.span()))
    if block:
        yield block


def _is_hard_wrap(line: str, next_line: str, wrap_width: int) -> bool:
    """Return whether the break after `line` results from wrapping at `wrap_width` columns."""
    if next_line[0].islower() or line[-1] in ",;":
        return True
    if SENTENCE_OPENER_PATTERN.match(next_line) and not _SENTENCE_END_PATTERN.search(line[-8:]):
        return False
    is_line_full = len(line) + len(next_line.split(maxsplit=1)[0]) >= 0.8 * wrap_width
    return wrap_width in WRAP_COLUMNS and (
        is_line_full or bool(TRAILING_TITLE_PATTERN.search(line))
    )
