"""Seeded property tests of the functions that parse article text, and their worst-case inputs."""

from datetime import date
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf.models.compression.cuts import find_optional_cuts
from nutgraf.models.dates.rewriting import build_date_edits
from nutgraf.models.discourse.anaphora import is_context_dependent
from nutgraf.models.discourse.stale_counts import flag_stale_counts
from nutgraf.models.entities.coreference import resolve_pronouns
from nutgraf.models.text.boilerplate import is_boilerplate
from nutgraf.models.text.edits import Span, apply_edits
from nutgraf.models.text.parser import MAX_PARSED_CHARACTERS, ParsedArticle, load_parser
from nutgraf.models.text.quotations import find_quotations
from nutgraf.models.text.sentences import split_sentences

FRAGMENTS = [
    *".,!?…\"“”‘’'()—-:\n\t\xa0\u2028²İß",
    *("``", "''", "\n\n", "\r\n", ". ", ", ", " Mr. Smith", " John Smith", " U.S.", " The", " the"),
    *(" said", " will close", " who", " He", " his", " it", " pier", " on Monday", " last year"),
    *(" yesterday", " Feb. 30", " 99999 years ago", " next month", " 12", " 1,2.3", " million"),
    *(" people were killed", " death toll rose to", " at least", " But", " according to"),
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)
prose = texts.map("The mayor, John Smith, closed the pier.{}".format)


@settings(max_examples=100)
@given(texts)
def test_split_sentences_returns_ordered_trimmed_spans(text):
    spans = [sentence.span for sentence in split_sentences(text)]
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(span_before.end <= span_after.start for span_before, span_after in pairwise(spans))
    assert all(text[start:end] == text[start:end].strip() for start, end in spans)


@given(texts)
def test_find_quotations_returns_ordered_spans(text):
    spans = find_quotations(text, [Span(0, len(text))])
    assert all(-1 <= start < end <= len(text) + 1 for start, end in spans)
    assert all(span_before.end <= span_after.end for span_before, span_after in pairwise(spans))


@settings(max_examples=40)
@given(prose, st.dates(date(1700, 1, 1), date(2199, 12, 31)))
def test_edits_stay_inside_their_sentence(text, published):
    article = ParsedArticle(text, split_sentences(text), load_parser())
    for index, sentence in enumerate(article.sentences):
        edits = [edit for cut in find_optional_cuts(article, index) for edit in cut]
        edits += resolve_pronouns(article, index)
        edits += build_date_edits(text, sentence, published, include_year=True) or []
        assert all(edit.start <= edit.end and sentence.span.contains_span(edit) for edit in edits)


@settings(max_examples=100)
@given(texts)
def test_sentence_classifiers_accept_any_text(text):
    lines = [apply_edits(text, sentence.span) for sentence in split_sentences(text)]
    flags = flag_stale_counts(lines, ["2020-01-15"] * len(lines))
    flags += [is_boilerplate(line, text) or is_context_dependent(line) for line in lines]
    assert [type(flag) for flag in flags] == [bool] * 2 * len(lines)


# At these lengths, a quadratic implementation takes hours.
@pytest.mark.parametrize("unit", [".", "!?", "A", "A-", "(", " "])
def test_text_functions_finish_on_long_character_sequence(unit):
    line = f"A{unit * (2_000_000 // len(unit))}z"
    (sentence,) = split_sentences(line)
    assert sentence.span == (0, len(line))
    assert not is_boilerplate(line, line)
    doc = ParsedArticle(line, [sentence], load_parser()).get_doc(0)
    assert len(doc.text) < 2 * MAX_PARSED_CHARACTERS


def test_is_context_dependent_finishes_on_long_opening_word():
    assert not is_context_dependent(f"{'A' * 1_000_000} closed a pier.")
