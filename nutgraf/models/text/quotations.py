"""Locate the quotations in a text."""

import re
from collections.abc import Iterable

from nutgraf.models.text.edits import Span

# The leading character class lets the regex engine skip directly to the next quotation mark.
_QUOTATION_MARK_PATTERN = re.compile(
    r"""["“”„«»‘’`'](?:(?<=`)`|(?<=')'(?!')|(?<=["“”„«»])"""
    r"""|(?<=[‘`'])(?<![^\s(\[].)(?=[^\W\d])|(?<=\S[’'])(?!\w))"""
)
_SENTENCE_END_PATTERN = re.compile(r"[a-z]{3}[.!?]\s")


def find_quotations(text: str, paragraphs: Iterable[Span]) -> list[Span]:
    """Return the spans of the outermost quotations in `paragraphs`, including quotation marks.

    An unclosed double quote extends one character past the paragraph end, and an unopened one
    starts one character before the paragraph start, so that no sentence contains the whole span.
    A single quote counts only when paired, because it may be an apostrophe.
    """
    quotations = []
    for paragraph in paragraphs:
        double_quote_start: int | None = None
        single_quote_start: int | None = None
        unquoted_start = paragraph.start - 1
        for match in _QUOTATION_MARK_PATTERN.finditer(text, *paragraph):
            mark, (start, end) = match[0], match.span()
            follows_space = start == paragraph.start or text[start - 1] in " \t\r\n\xa0([—–:"
            if mark in ("‘", "`", "'", "’"):
                if double_quote_start is None and follows_space:
                    single_quote_start = start
                elif double_quote_start is None and single_quote_start is not None:
                    if not _is_apostrophe_pair(text, single_quote_start, start):
                        quotations.append(Span(single_quote_start, end))
                    single_quote_start = None
            elif mark in ("``", "“", "„", "«") or (
                mark in ('"', "''") and follows_space and not text[end : end + 1].isspace()
            ):
                double_quote_start, single_quote_start = (
                    start if double_quote_start is None else double_quote_start,
                    None,
                )
            else:
                quotations.append(
                    Span(unquoted_start if double_quote_start is None else double_quote_start, end)
                )
                double_quote_start, unquoted_start = None, end
        if double_quote_start is not None:
            quotations.append(Span(double_quote_start, paragraph.end + 1))
    return quotations


def _is_apostrophe_pair(text: str, opening_index: int, closing_index: int) -> bool:
    """Return whether the marks at both indices are apostrophes instead of quotation marks."""
    return text[closing_index - 1].isalpha() and bool(
        _SENTENCE_END_PATTERN.search(text, opening_index, closing_index)
    )
