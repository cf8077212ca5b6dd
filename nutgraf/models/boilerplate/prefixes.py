"""Find where a sentence starts after a headline, caption or byline that has no final period."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import log, log1p
from typing import NamedTuple

from nutgraf.config import DATA_DIRECTORY
from nutgraf.models.boilerplate.word_classes import WordClass, classify_token
from nutgraf.models.runtime.feature_network import FeatureRow, load_network
from nutgraf.models.text.edits import Span

BOUNDARY_MODEL_PATH = DATA_DIRECTORY / "prefix_boundary.safetensors"
_TOKEN = re.compile(r"\S+")
_MIN_SENTENCE_TOKENS = 5
_MAX_PREFIX_TOKENS = 200
_CONTEXT_CHARACTERS = 4000
# A false positive can delete an attribution, so below this threshold the prefix is kept and the
# sentence is penalized instead.
_MIN_CUT_PROBABILITY = 0.75


class SentenceStart(NamedTuple):
    offset: int
    residual_risk: float  # the probability that boilerplate remains after `offset`


def find_sentence_starts(text: str, spans: Sequence[Span]) -> list[SentenceStart]:
    """Return the start offset of the article body text in each of the sentence `spans`."""
    candidates = BoundaryCandidates(text)
    offsets: list[list[int]] = []
    rows: list[FeatureRow] = []
    for index, span in enumerate(spans):
        features = dict(candidates.compute_features(span, index))
        offsets.append(list(features))
        rows += features.values()
    probabilities = iter(
        load_network(BOUNDARY_MODEL_PATH).predict_probabilities(rows)[:, 0].tolist()
    )
    starts = []
    for span, sentence_offsets in zip(spans, offsets, strict=True):
        start, risk = span.start, 0.0
        for offset, probability in zip(sentence_offsets, probabilities, strict=False):
            if probability >= _MIN_CUT_PROBABILITY:
                start, risk = offset, 1 - probability
            else:
                risk = max(risk, probability)
        starts.append(SentenceStart(start, risk))
    return starts


class BoundaryCandidates:
    """Computes features of the tokens that are candidate sentence starts after a prefix."""

    def __init__(self, text: str) -> None:
        self._text = text
        words = [classify_token(token).word for token in text[:_CONTEXT_CHARACTERS].split()]
        self._word_counts, self._bigram_counts = Counter(words), Counter(pairwise(words))

    def compute_features(self, span: Span, sentence_index: int) -> Iterator[tuple[int, FeatureRow]]:
        """Yield the character offset and the features of each candidate in `span`."""
        matches = list(_TOKEN.finditer(self._text, *span))[: 2 * _MAX_PREFIX_TOKENS]
        tokens = [classify_token(match[0]) for match in matches]
        verb_counts = [0, *accumulate(token.is_finite for token in tokens)]
        capital_counts = [0, *accumulate(token.is_capitalized for token in tokens)]
        comma_counts = [0, *accumulate(token.shape.endswith(",") for token in tokens)]
        for index in range(1, min(len(tokens) - _MIN_SENTENCE_TOKENS + 1, _MAX_PREFIX_TOKENS)):
            previous_token, token = tokens[index - 1 : index + 1]
            # Before a quotation or a parenthesis, a cut would remove the speaker or the subject.
            if not token.shape.startswith("X") or previous_token.shape.endswith(","):
                continue
            verb_distance = next(
                (
                    distance
                    for distance, later_token in enumerate(tokens[index:])
                    if later_token.is_finite
                ),
                40,
            )
            prefix_stems = {prefix_token.stem for prefix_token in tokens[:index]} - {""}
            repeat_flags = [
                later_token.stem in prefix_stems for later_token in tokens[index : index + 25]
            ]
            numeric_features = [
                log(index),
                log(len(tokens) - index),
                log1p(sentence_index),
                span.start == 0,
                log1p(verb_counts[index]),
                log1p(verb_counts[-1] - verb_counts[index]),
                verb_counts[index] > verb_counts[max(index - 3, 0)],
                log1p(verb_distance),
                capital_counts[index] / index,
                log1p(comma_counts[index]),
                log1p(sum(repeat_flags)),
                repeat_flags[0],
                previous_token.zipf,
                token.zipf,
                tokens[index + 1].zipf,
                *self._compute_usage_features(previous_token, token),
            ]
            yield (
                matches[index].start(),
                FeatureRow(_describe_context(tokens, index), numeric_features),
            )

    def _compute_usage_features(self, previous_token: WordClass, token: WordClass) -> list[float]:
        """Return both tokens' frequencies in the article. Lowercase use indicates a common word."""
        return [
            log1p(self._word_counts[token.word.lower()]),
            log1p(self._word_counts[token.word]),
            log1p(self._word_counts[previous_token.word.lower()]) * previous_token.is_capitalized,
            self._bigram_counts[previous_token.word, token.word] > 1,
        ]


def _describe_context(tokens: Sequence[WordClass], index: int) -> list[str]:
    previous_token, token, next_token, second_token = tokens[index - 1 : index + 3]
    earlier_tag = tokens[index - 2].tag if index > 1 else "^"
    verb = next(
        (later_token for later_token in tokens[index : index + 12] if later_token.is_finite),
        second_token,
    )
    return [
        f"first {tokens[0].tag}",
        f"-2 {earlier_tag}",
        f"-1 {previous_token.tag}",
        f"0 {token.tag}",
        f"1 {next_token.tag}",
        f"2 {second_token.tag}",
        f"word-1 {previous_token.word}",
        f"word0 {token.word}",
        f"word1 {next_token.word}",
        f"-2-1 {earlier_tag} {previous_token.tag}",
        f"-10 {previous_token.tag} {token.tag}",
        f"01 {token.tag} {next_token.tag}",
        f"shapes {previous_token.shape} {token.shape} {next_token.shape} {second_token.shape}",
        f"verb {verb.tag}",
    ]
