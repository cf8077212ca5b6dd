"""The input type, sentence similarity and word limit that the baselines share."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nutgraf.models.scoring.textrank import compute_textrank
from nutgraf.models.text.tokens import extract_content_stems

FloatArray = NDArray[np.float64]


class BaselineTopic(NamedTuple):
    articles: Sequence[Sequence[str]]  # the sentences of each article
    query: str = ""

    def get_sentences(self) -> list[str]:
        return list(chain.from_iterable(self.articles))


def compute_similarity(sentences: Sequence[str]) -> FloatArray:
    """Return the TF-IDF cosine similarity of each pair of `sentences`, with a unit diagonal."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    stems = [*map(extract_content_stems, sentences)]
    if not any(stems):
        return np.eye(len(sentences))
    vectors = TfidfVectorizer(analyzer=list).fit_transform(stems)
    similarity = np.asarray((vectors @ vectors.T).toarray())
    np.fill_diagonal(similarity, 1)
    return similarity


def compute_lexrank(similarity: FloatArray) -> FloatArray:
    """Return continuous LexRank: PageRank on the graph weighted by `similarity`."""
    return compute_textrank(similarity.astype(np.float32))


def join_sentences(sentences: Iterable[str], max_words: int) -> str:
    """Return the first `max_words` words of `sentences`, which are consumed lazily."""
    return " ".join(islice(chain.from_iterable(map(str.split, sentences)), max_words))
