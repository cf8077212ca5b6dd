"""Split an article into sentences, and classify each as body text, boilerplate or truncated."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from nutgraf.models.boilerplate.classifier import predict_boilerplate
from nutgraf.models.boilerplate.prefixes import find_sentence_starts
from nutgraf.models.text.boilerplate import is_boilerplate
from nutgraf.models.text.edits import Span, apply_edits
from nutgraf.models.text.quotations import find_quotations
from nutgraf.models.text.sentences import Sentence, attach_quotations, split_sentences

CLASSIFIED_SENTENCE_COUNT = 12  # later sentences are checked only by `is_boilerplate`
_MIN_BOILERPLATE_PROBABILITY = 0.5
_MAX_QUOTATION_WORDS = 70
# An excerpt ends with an ellipsis or a character count, and often with the text of a link.
_TRUNCATION = re.compile(r"(?:\[(?:\+?\d+ chars|…|\.\.\.)\]|…|\.\.\.)(?: ?[^.!?\"”’']{1,25})?$")


class TextKind(Enum):
    STORY = auto()
    BOILERPLATE = auto()
    TRUNCATED = auto()


class ClassifiedSentence(NamedTuple):
    sentence: Sentence
    text: str  # with whitespace collapsed
    kind: TextKind
    boilerplate_probability: float  # that the sentence is boilerplate or has a boilerplate prefix


def classify_sentences(text: str) -> list[ClassifiedSentence]:
    """Return the classified sentences of `text`, with boilerplate prefixes removed."""
    sentences = split_sentences(text)
    spans = [sentence.span for sentence in sentences[:CLASSIFIED_SENTENCE_COUNT]]
    starts = find_sentence_starts(text, spans)
    risks = {start.offset: start.residual_risk for start in starts}
    sentences = cut_prefixes(text, sentences, dict(enumerate(start.offset for start in starts)))
    lines, rule_flags = apply_boilerplate_rules(text, sentences)
    probabilities = predict_boilerplate(lines[: len(spans)], rule_flags[: len(spans)])
    probabilities += [0.0] * (len(sentences) - len(spans))
    boilerplate_flags = [
        is_flagged or probability >= _MIN_BOILERPLATE_PROBABILITY
        for is_flagged, probability in zip(rule_flags, probabilities, strict=True)
    ]
    if all(boilerplate_flags):  # a feed item can be one sentence in the style of a teaser
        boilerplate_flags = rule_flags
    classified_sentences = []
    for index, (sentence, line) in enumerate(zip(sentences, lines, strict=True)):
        kind = TextKind.BOILERPLATE if boilerplate_flags[index] else TextKind.STORY
        ends_paragraph = index + 1 == len(sentences) or (
            sentences[index + 1].paragraph != sentence.paragraph
        )
        if ends_paragraph and _TRUNCATION.search(line[-40:]):
            kind = TextKind.TRUNCATED
        probability = max(probabilities[index], risks.get(sentence.span.start, 0))
        classified_sentences.append(ClassifiedSentence(sentence, line, kind, probability))
    return list(_join_quotations(text, classified_sentences))


def cut_prefixes(
    text: str, sentences: Sequence[Sentence], starts: Mapping[int, int]
) -> list[Sentence]:
    """Set sentence start offsets from `starts`, by index. A changed offset begins a paragraph."""
    paragraphs: list[list[Span]] = []
    for index, sentence in enumerate(sentences):
        start = starts.get(index, sentence.span.start)
        continues_paragraph = index and sentences[index - 1].paragraph == sentence.paragraph
        if not continues_paragraph or start != sentence.span.start:
            paragraphs.append([])
        paragraphs[-1].append(Span(start, sentence.span.end))
    if all(starts[index] == sentences[index].span.start for index in starts):
        return list(sentences)
    cut_sentences: list[Sentence] = []
    for paragraph_index, spans in enumerate(paragraphs):
        quotations = find_quotations(text, [Span(spans[0].start, spans[-1].end)])
        cut_sentences += attach_quotations(spans, paragraph_index, quotations)
    return cut_sentences


def apply_boilerplate_rules(
    text: str, sentences: Sequence[Sentence]
) -> tuple[list[str], list[bool]]:
    """Return each sentence's text on one line, and whether a rule marks it as boilerplate."""
    lines, flags = [], []
    for _, group in groupby(sentences, lambda sentence: sentence.paragraph):
        spans = [sentence.span for sentence in group]
        paragraph = text[spans[0].start : spans[-1].end]
        for span in spans:
            lines.append(apply_edits(text, span))
            flags.append(is_boilerplate(lines[-1], paragraph))
    return lines, flags


def _join_quotations(
    text: str, classified_sentences: Sequence[ClassifiedSentence]
) -> Iterator[ClassifiedSentence]:
    """Merge the sentences of each short quotation, so that selection cannot split it."""
    groups: list[list[ClassifiedSentence]] = []
    for item in classified_sentences:
        start, quotations = item.sentence.span.start, item.sentence.quotations
        is_continuation = (
            bool(groups and quotations)
            and groups[-1][-1].sentence.paragraph == item.sentence.paragraph
            and quotations[0].start < start
        )
        if not is_continuation:
            groups.append([])
        groups[-1].append(item)
    for group in groups:
        if len(group) == 1 or any(item.kind is not TextKind.STORY for item in group):
            yield from group
            continue
        span = Span(group[0].sentence.span.start, group[-1].sentence.span.end)
        quotations = tuple(
            dict.fromkeys(quotation for item in group for quotation in item.sentence.quotations)
        )
        joined_sentence = Sentence(span, group[0].sentence.paragraph, quotations)
        line = apply_edits(text, span)
        if joined_sentence.splits_quotation or len(line.split()) > _MAX_QUOTATION_WORDS:
            yield from group
        else:
            yield group[0]._replace(sentence=joined_sentence, text=line)
