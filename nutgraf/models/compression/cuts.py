"""Optional deletions (cuts) that shorten a sentence and preserve entailment.

Parse errors are frequent, so a cut requires punctuation, tags and dependencies to agree. No cut
contains an attribution, a negation or a hedge, or overlaps a quotation. Any two cuts are disjoint
or nested, and each repairs the punctuation around it, so any subset can be applied. No cut follows
"a" or "an", because the correct indefinite article depends on the next word.
"""

from __future__ import annotations

from itertools import chain

from nutgraf.models.compression.adverbials import find_day_adverbials, find_speech_adverbials
from nutgraf.models.compression.clauses import (
    find_closing_adverbial,
    find_linking_adverbs,
    find_opening_phrase,
    find_second_clause,
)
from nutgraf.models.compression.grammar import is_clause
from nutgraf.models.compression.parentheticals import (
    find_age_appositives,
    find_bracketed_phrases,
    find_delimited_modifiers,
)
from nutgraf.models.english.compression_patterns import (
    INTERPOLATED_CLAUSE,
    OPENING_CONNECTIVE,
    PROTECTED_PHRASE,
)
from nutgraf.models.text.edits import Edit, Span
from nutgraf.models.text.parser import ParsedArticle
from nutgraf.models.text.sentences import Sentence


def find_connective_cut(text: str, sentence: Sentence) -> list[Edit]:
    """Return the cut of an opening "But" or "However,", or an empty list. Requires no parse."""
    start, end = sentence.span
    match = OPENING_CONNECTIVE.match(text, start, end)
    if not match or any(quotation.start < match.end() for quotation in sentence.quotations):
        return []
    if INTERPOLATED_CLAUSE.match(" ".join(text[match.end() : end].split())):
        return []
    return _build_prefix_cut(text, start, match.end())


def find_optional_cuts(article: ParsedArticle, index: int) -> list[list[Edit]]:
    """Return the optional cuts of sentence `index`; the first edit of each is its deletion."""
    text, sentence, doc = article.text, article.sentences[index], article.get_doc(index)
    cuts = [cut for cut in [find_connective_cut(text, sentence)] if cut]
    if not is_clause(doc[:].root):
        return cuts
    finders = (
        find_age_appositives,
        find_delimited_modifiers,
        find_day_adverbials,
        find_speech_adverbials,
        find_linking_adverbs,
        find_opening_phrase,
        find_closing_adverbial,
        find_second_clause,
    )
    for start_index, stop_index in chain(
        find_bracketed_phrases(doc, text), *(finder(doc) for finder in finders)
    ):
        if start_index == 0:
            cut = _build_prefix_cut(
                text, sentence.span.start, article.get_span(doc[stop_index]).start
            )
        else:
            start, end = (
                article.get_span(doc[start_index - 1]).end,
                article.get_span(doc[stop_index - 1]).end,
            )
            needs_space = doc[stop_index].text[0].isalnum() and not doc[stop_index - 1].whitespace_
            cut = [Edit(start, end, " " if needs_space else "")]
        deletion = cut[0]
        if not (
            PROTECTED_PHRASE.search(doc[start_index:stop_index].text.lower())
            or doc[start_index - 1].lower_ in ("a", "an")
            # An abbreviation such as "p.m." could become sentence-final and double the period.
            or (start_index > 0 and doc[start_index - 1].text.endswith("."))
            or any(token.is_quote and token.tag_ != "POS" for token in doc[start_index:stop_index])
            or any(
                span.start < deletion.end and deletion.start < span.end
                for span in sentence.quotations
            )
            or any(
                _have_conflict(deletion, accepted_cut[0], sentence.span.start)
                for accepted_cut in cuts
            )
        ):
            cuts.append(cut)
    return sorted(cuts, key=lambda cut: cut[0][:2])


def _build_prefix_cut(text: str, start: int, position: int) -> list[Edit]:
    # Capitalization is a separate edit, so that a replacement of the whole word takes precedence.
    cut = [Edit(start, position)]
    if text[position].islower() and not text[position + 1 : position + 2].isupper():
        cut.append(Edit(position, position + 1, text[position].upper()))
    return cut


def _have_conflict(first_edit: Edit, second_edit: Edit, sentence_start: int) -> bool:
    """Return whether two deletions cross, or one removes the other's new first word."""
    first_edit, second_edit = sorted(
        [first_edit, second_edit], key=lambda edit: (edit.start, -edit.end)
    )
    if Span(first_edit.start, first_edit.end).contains_span(second_edit):
        return first_edit[:2] == second_edit[:2]
    return second_edit.start < first_edit.end or (
        first_edit.start == sentence_start and second_edit.start == first_edit.end
    )
