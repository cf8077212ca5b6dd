"""LexRank, SumBasic and KL-Sum from sumy, with a word limit."""

import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from nutgraf.errors import InputError
from nutgraf.models.text.edits import apply_edits
from nutgraf.models.text.sentences import split_sentences

SUMY_METHODS = ("lexrank", "sumbasic", "klsum")

# (sentence index, indices already selected) -> cost of adding the sentence.
_CostFunction = Callable[[int, Sequence[int]], float]


def summarize_with_sumy(name: str, texts: Sequence[str], max_words: int) -> str:
    """Return the best distinct sentences that fit in `max_words`, in source order.

    If no sentence fits, return the best sentence truncated to `max_words`.
    """
    if name not in SUMY_METHODS:
        raise InputError(f"Unknown sumy method {name!r}. Choose from: {', '.join(SUMY_METHODS)}.")
    sentences, sumy_sentences = _parse_sentences(texts)
    if not sentences:
        return ""
    compute_cost = (
        _build_divergence_cost(sumy_sentences)
        if name == "klsum"
        else _build_rank_cost(name, sumy_sentences)
    )
    word_counts = [len(sentence.split()) for sentence in sentences]
    selected_indices: list[int] = []
    candidate_indices, remaining_words = list(range(len(sentences))), max_words
    while candidate_indices := [
        index for index in candidate_indices if word_counts[index] <= remaining_words
    ]:
        best_index = min(candidate_indices, key=lambda index: compute_cost(index, selected_indices))
        selected_indices.append(best_index)
        remaining_words -= word_counts[best_index]
        candidate_indices = [
            index for index in candidate_indices if sentences[index] != sentences[best_index]
        ]
    if not selected_indices:
        best_index = min(range(len(sentences)), key=lambda index: compute_cost(index, []))
        return " ".join(sentences[best_index].split()[:max_words])
    return " ".join(sentences[index] for index in sorted(selected_indices))


def _parse_sentences(texts: Sequence[str]) -> tuple[list[str], list[Any]]:
    """Return the sentences that have a content word, as strings and as sumy objects."""
    from Stemmer import Stemmer
    from sumy.models.dom import Sentence
    from sumy.utils import get_stop_words

    stop_words, stemmer = get_stop_words("english"), Stemmer("english")
    sentences: list[str] = []
    stems: dict[str, list[str]] = {}
    for text in texts:
        for span, *_ in split_sentences(text):
            sentence = apply_edits(text, span)
            words = re.findall(r"[^\W_]+(?:'[a-z]+)?", sentence.lower().replace("’", "'"))
            if content_words := [word for word in words if word not in stop_words]:
                stems[str(len(sentences))] = stemmer.stemWords(content_words)
                sentences.append(sentence)
    # sumy identifies sentences by text, which can be duplicated, so pass unique keys instead.
    tokenizer = SimpleNamespace(to_words=stems.get)
    return sentences, [Sentence(sentence_key, tokenizer) for sentence_key in stems]


def _build_rank_cost(name: str, sentences: Sequence[Any]) -> _CostFunction:
    from sumy.summarizers.lex_rank import LexRankSummarizer
    from sumy.summarizers.sum_basic import SumBasicSummarizer

    summarizer = LexRankSummarizer() if name == "lexrank" else SumBasicSummarizer()
    ranks: dict[int, int] = {}

    def record_ranks(ranked_sentences: Sequence[Any]) -> Sequence[Any]:
        ranks.update(
            (sentence_info.order, rank) for rank, sentence_info in enumerate(ranked_sentences)
        )
        return ranked_sentences

    # If all word weights are zero, LexRank divides 0 by 0 and keeps the input order.
    with np.errstate(invalid="ignore"):
        summarizer(SimpleNamespace(sentences=sentences), record_ranks)
    return lambda index, selected_indices: ranks[index]


def _build_divergence_cost(sentences: Sequence[Any]) -> _CostFunction:
    # Use only sumy's divergence: its selection loop ranks every sentence, in cubic time.
    from sumy.summarizers.kl import KLSummarizer

    summarizer = KLSummarizer()
    frequencies = summarizer.compute_tf(sentences)

    def compute_cost(index: int, selected_indices: Sequence[int]) -> float:
        summary_words = [
            word for selected_index in selected_indices for word in sentences[selected_index].words
        ]
        joint_frequencies = summarizer._joint_freq(sentences[index].words, summary_words)
        return float(summarizer._kl_divergence(joint_frequencies, frequencies))

    return compute_cost
