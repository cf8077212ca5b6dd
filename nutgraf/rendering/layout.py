"""Arrange a row's sentences as passages, events and disputes, for every output format."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from nutgraf.rendering.citations import CitationIndex, CitedText, format_outlet
from nutgraf.storage.rows import ArticleReference, Claim, SummaryRow, SummarySentence

# If a smaller fraction of its words repeats the summary, `whats_new` is rendered in full.
_MIN_REPEATED_FRACTION = 0.5
_EXCERPT_WORDS = 8
_NUMBER_PATTERN = re.compile(r"\d[\d,.]*\d|\d")

_ArticlesByVersion = Mapping[str, ArticleReference]


class Passage(NamedTuple):
    """Consecutive sentences from one article, or one claim of a dispute."""

    label: str | None  # identifies the source
    sentences: Sequence[CitedText]


class Section(NamedTuple):
    """The passages of a summary or of `whats_new`, grouped by event."""

    events: list[list[Passage]]  # a single item, unless a sentence has the role `event`
    note: str | None = None  # refers to sentences of the summary, instead of repeating them

    def iter_passages(self) -> Iterator[Passage]:
        return (passage for event in self.events for passage in event)


class TopicLayout(NamedTuple):
    summary: Section
    disputes: list[list[Passage]]
    whats_new: Section | None
    citations: CitationIndex


def build_layout(row: SummaryRow) -> TopicLayout:
    articles = {article["version"]: article for article in row["articles"]}
    summary = Section(_group_passages(row["sentences"], articles))
    disputes = _build_disputes(row, articles)
    whats_new = None if row["whats_new"] is None else _build_whats_new(row, articles)
    passages = [
        *summary.iter_passages(),
        *(claim for dispute in disputes for claim in dispute),
        *(whats_new.iter_passages() if whats_new else ()),
    ]
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    return TopicLayout(summary, disputes, whats_new, CitationIndex(sentences, articles))


def _group_passages(
    sentences: Sequence[SummarySentence],
    articles: _ArticlesByVersion,
    *,
    label_first: bool = False,
) -> list[list[Passage]]:
    """Split `sentences` where the cited article changes. An `event` passage starts a new group."""
    if not any(sentence["role"] for sentence in sentences):
        return [[Passage(None, sentences)]] if sentences else []
    has_events = any(sentence["role"] == "event" for sentence in sentences[1:])
    events: list[list[Passage]] = []
    for (version, is_event), run in groupby(
        sentences, lambda sentence: (_get_version(sentence), sentence["role"] == "event")
    ):
        label = _format_source(articles[version])
        if events and not is_event:
            events[-1].append(Passage(label or "Another report", list(run)))
        else:
            events.append([Passage(label if has_events or label_first else None, list(run))])
    return events


def _build_whats_new(row: SummaryRow, articles: _ArticlesByVersion) -> Section:
    """Return the section; a note replaces repeated sentences at `_MIN_REPEATED_FRACTION`."""
    sentences, summary = row["whats_new_sentences"] or [], row["sentences"]
    new_sentences = [sentence for sentence in sentences if not _is_repeated(sentence, summary)]
    repeated_word_count = _count_words(sentences) - _count_words(new_sentences)
    if not any(sentence["role"] for sentence in sentences) or (
        repeated_word_count < _MIN_REPEATED_FRACTION * _count_words(sentences)
    ):
        return Section(_group_passages(sentences, articles))
    numbers = [
        number for number, sentence in enumerate(summary, 1) if _is_repeated(sentence, sentences)
    ]
    note = _format_sentence_numbers(numbers, len(summary))
    note += ", and the following." if new_sentences else "."
    return Section(_group_passages(new_sentences, articles, label_first=True), note)


def _format_sentence_numbers(numbers: Sequence[int], sentence_count: int) -> str:
    if len(numbers) == sentence_count:
        return "The whole summary"
    if numbers[-1] == len(numbers):
        return f"The summary’s first {f'{len(numbers)} sentences' if numbers[1:] else 'sentence'}"
    if len(numbers) == 1:
        return f"Sentence {numbers[0]} of the summary"
    return f"Sentences {', '.join(map(str, numbers[:-1]))} and {numbers[-1]} of the summary"


def _build_disputes(row: SummaryRow, articles: _ArticlesByVersion) -> list[list[Passage]]:
    """Return each dispute's claims, truncating repeats of the summary or an earlier dispute."""
    printed_sentences: list[CitedText] = [*row["sentences"]]
    disputes = []
    for dispute in row["disputes"] or []:
        passages = []
        for claim in dispute["claims"]:
            text = claim["text"]
            if _is_repeated(claim, printed_sentences):
                text = _shorten_claim(claim, dispute["claims"])
            label = claim["source"] or _format_source(articles[_get_version(claim)])
            passages.append(
                Passage(label, [Claim(text=text, source=label, citations=claim["citations"])])
            )
        printed_sentences += dispute["claims"]
        disputes.append(passages)
    return disputes


def _shorten_claim(claim: Claim, claims: Iterable[Claim]) -> str:
    """Excerpt `claim` around its first number not shared by all `claims`, or from its start."""
    words = claim["text"].split()
    if len(words) <= 1.5 * _EXCERPT_WORDS:
        return claim["text"]
    shared_numbers = set.intersection(
        *(_find_numbers(other_claim["text"]) for other_claim in claims)
    )
    index = next((i for i, word in enumerate(words) if _find_numbers(word) - shared_numbers), 0)
    start = 0 if index < _EXCERPT_WORDS - 1 else index - _EXCERPT_WORDS // 2
    end = start + _EXCERPT_WORDS
    excerpt = " ".join(words[start:end]).rstrip(",;:")
    return f"{'…' * (start > 0)}{excerpt}{'…' * (end < len(words))} (see above)"


def _is_repeated(sentence: CitedText, other_sentences: Iterable[CitedText]) -> bool:
    """Return whether any of `other_sentences` has the text or primary source span of `sentence`."""
    span = sentence["citations"][0]
    return any(
        other_sentence["text"] == sentence["text"]
        or (
            (other_span := other_sentence["citations"][0])["version"] == span["version"]
            and max(span["start"], other_span["start"]) < min(span["end"], other_span["end"])
        )
        for other_sentence in other_sentences
    )


def _format_source(article: ArticleReference) -> str | None:
    outlet, day = format_outlet(article), (article["published"] or "")[:10]
    if outlet:
        return f"{outlet}, {day}" if day else outlet
    return f"Report of {day}" if day else None  # a bare date is ambiguous with the event date


def _get_version(sentence: CitedText) -> str:
    return sentence["citations"][0]["version"]


def _find_numbers(text: str) -> set[str]:
    return set(_NUMBER_PATTERN.findall(text))


def _count_words(sentences: Iterable[CitedText]) -> int:
    return sum(len(sentence["text"].split()) for sentence in sentences)
