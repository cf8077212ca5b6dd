"""Extract+Rewrite (Song, Zhao and Liu, 2018): top LexRank sentences, shortened to headlines."""

from collections.abc import Iterator, Sequence

import numpy as np

from nutgraf.evaluation.baselines.sentences import (
    BaselineTopic,
    compute_lexrank,
    compute_similarity,
    join_sentences,
)
from nutgraf.models.passages.shortening.sentence import shorten_sentence
from nutgraf.models.text.parser import load_parser


def summarize_with_extract_rewrite(topic: BaselineTopic, max_words: int) -> str:
    if not (sentences := topic.get_sentences()):
        return ""
    return join_sentences(_iterate_headlines(sentences), max_words)


def _iterate_headlines(sentences: Sequence[str]) -> Iterator[str]:
    headlines = {""}
    for index in np.argsort(-compute_lexrank(compute_similarity(sentences)), kind="stable"):
        headline = shorten_sentence(sentences[index], load_parser())
        if headline not in headlines:
            headlines.add(headline)
            yield headline if headline.endswith((".", "?")) else f"{headline}."
