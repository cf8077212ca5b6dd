import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.models.text.edits import Edit, Span, apply_edits
from nutgraf.models.text.sentences import split_sentences


def split_sentence_texts(text):
    return [apply_edits(text, sentence.span) for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Ruiz met Lt. Gen. Ann B. Cole on Jan. 5.", "They spoke for an hour."],
        ["The U.S. Senate met at 9 a.m. Monday.", "It rose at noon."],
        ["Prices fell across the U.S.", "The drop was 2.5 percent."],
        ["``We will stay,'' she said.", "``The river is falling.''", "Others left."],
        ['"Why now?" Ruiz asked.', "Nobody knew."],
        ["She joined Yahoo! Inc. in May.", "400 others did too."],
        ["Write to Ann.Cole@example.org or see example.org/a.Html today."],
    ],
)
def test_split_sentences_handles_abbreviations_and_quotations(expected):
    assert split_sentence_texts(" ".join(expected)) == expected


def test_split_sentences_splits_at_period_without_space():
    assert split_sentence_texts("The dam held.Engineers cheered.It was over.") == [
        "The dam held.",
        "Engineers cheered.",
        "It was over.",
    ]


@pytest.mark.parametrize("width", range(40, 100, 7))
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_split_sentences_ignores_hard_wraps(width, newline):
    text = (
        "Rescuers led by Mr. Ortiz reached the village of San Pedro on Tuesday, a day after "
        "President Ana Silva declared an emergency. The Red Cross said that forty homes in "
        "Lower Valley Province were lost, and that more rain was due."
    )
    assert split_sentence_texts(
        textwrap.fill(text, width).replace("\n", newline)
    ) == split_sentence_texts(text)
    assert len(split_sentence_texts(text)) == 2


@pytest.mark.parametrize(
    "prefix",
    [
        "LIMA (AP) _ ",
        "LIMA, Peru (AP) -- ",
        "SAN JOSE, Calif. — ",
        "LIMA Oct 5 (Reuters) - ",
        "Lima (CNN) ",
        "LIMA/QUITO ",
        "CLOSE ",
        "LIMA, March 5 (Xinhua) -- ",
        "Lima (CNN) -- ",
        "(Reuters) - ",
        "By Ann Cole\n",
        "By ANN COLE and Jo Ruiz, Associated Press\n\nLIMA (AP) — ",
        "Sunday, June 23, 2019 \n\n\n",
        "\ufeff",
    ],
)
def test_split_sentences_excludes_datelines_and_bylines(prefix):
    assert split_sentence_texts(f"{prefix}The dam held.") == ["The dam held."]


@pytest.mark.parametrize(
    "sentence",
    [
        "NASA -- which paid for it -- said no.",
        "By Monday, Ruiz had left.",
        "WHO: Cases are rising.",
        "UNICEF Director Ana Ruiz said no.",
    ],
)
def test_split_sentences_keeps_text_resembling_dateline_or_byline(sentence):
    assert split_sentence_texts(sentence) == [sentence]


def test_split_sentences_flags_partial_quotations():
    text = '"It is over. We lost. Go home," he said. "Fine," she said.\n"A speech goes on.\nEnd.'
    flags = [sentence.splits_quotation for sentence in split_sentences(text)]
    assert flags == [True, True, True, False, True, False]


@given(st.lists(st.sampled_from([*" \n\r\t.?\"'`é😀(", "Mr", "The", "dam", "LIMA", "--", "By"])))
def test_split_sentences_returns_ordered_trimmed_spans(fragments):
    text = "".join(fragments)
    spans = [sentence.span for sentence in split_sentences(text)]
    assert all(previous_span.end <= next_span.start for previous_span, next_span in pairwise(spans))
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)


def test_apply_edits_ignores_nested_edit():
    edits = [Edit(9, 15, "on May 4"), Edit(8, 15), Edit(0, 3, "Ann")]
    assert apply_edits("She said Monday it\nheld.", Span(0, 24), edits) == "Ann said it held."
