"""PG-MMR as published: all sentences are encoded and no draft is checked. For evaluation only."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from nutgraf.errors import InputError, SettingsError
from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.generator import Generator
from nutgraf.models.generation.importance import compute_cosine_importance, compute_summary_recall
from nutgraf.models.generation.mmr import (
    Scores,
    compute_marginal_relevance,
    extract_terms,
    normalize_scores,
    select_attended_sentences,
)

_PAPER_SEARCH = SearchSettings(beam_count=4, min_steps=100, max_steps=120)


class Variant(NamedTuple):
    importance: str | None
    k: int | None = 7  # None disables attention masking
    reweight: bool = False


VARIANTS = {
    "PG-Original": Variant(None, k=None),
    "SummRec": Variant("summrec"),
    "SentAttn": Variant("cosine", reweight=True),
    "Cosine": Variant("cosine"),
    "BestSummRec": Variant("bestsummrec", k=2),
}


class PaperTopic(NamedTuple):
    articles: Sequence[Sequence[str]]  # the sentences of each article, in publication order
    references: Sequence[str] = ()  # required by BestSummRec


@dataclass(frozen=True, eq=False)
class UncheckedSummary:
    sentences: Sequence[str]
    sentence_terms: Sequence[Sequence[str]]
    importance: Scores
    variant: Variant
    balance: float = 0.6
    drafts: tuple[str, ...] = ()

    @cached_property
    def attention_weights(self) -> Mapping[int, float]:
        relevance = compute_marginal_relevance(
            self.importance, self.sentence_terms, " ".join(self.drafts), balance=self.balance
        )
        return select_attended_sentences(
            relevance, k=self.variant.k, reweight=self.variant.reweight
        )

    def add_draft(self, draft: str) -> UncheckedSummary:
        return replace(self, drafts=(*self.drafts, draft))


def generate_unchecked_summaries(
    topics: Sequence[PaperTopic],
    generator: Generator,
    variant: Variant = VARIANTS["Cosine"],
    search: SearchSettings = _PAPER_SEARCH,
) -> list[list[str]]:
    """Return each topic's summary sentences, which may be unfaithful or truncated."""
    from nutgraf.models.generation.decoder import decode_summaries

    summaries = [_initialize_summary(topic, generator, variant) for topic in topics]
    return [list(beam.summary.drafts) for beam in decode_summaries(generator, summaries, search)]


def estimate_importance(method: str | None, topic: PaperTopic, generator: Generator) -> Scores:
    """Score each sentence by `method`: cosine, summrec, bestsummrec, or None for uniform scores."""
    sentences = list(chain.from_iterable(topic.articles))
    if method is None:
        return np.ones(len(sentences))
    if method == "cosine":
        return compute_cosine_importance(sentences)
    if method == "bestsummrec":
        if not topic.references:
            raise InputError(
                "importance='bestsummrec' requires at least one reference summary for each topic."
            )
        return compute_summary_recall(sentences, topic.references)
    if method != "summrec":
        raise SettingsError(
            f"Invalid importance={method!r}: expected cosine, summrec or bestsummrec."
        )
    from nutgraf.models.generation.pointer.checkpoint import load_checkpoint
    from nutgraf.models.generation.pointer.generator import PointerGenerator
    from nutgraf.models.generation.pointer.regression import predict_recall

    if isinstance(generator, PointerGenerator):
        return predict_recall(generator.network, generator.extra_tensors, topic.articles)
    return predict_recall(*load_checkpoint(), topic.articles)


def _initialize_summary(
    topic: PaperTopic, generator: Generator, variant: Variant
) -> UncheckedSummary:
    articles = [list(filter(_is_statement, article)) for article in topic.articles]
    sentences = list(chain.from_iterable(articles))
    scores = estimate_importance(variant.importance, topic._replace(articles=articles), generator)
    # Encode the highest-scoring sentences that fit in `max_source_tokens`, in source order.
    remaining_tokens, input_indices = generator.max_source_tokens, []
    for index in np.argsort(-scores, kind="stable"):
        if (token_count := generator.count_tokens(sentences[index])) <= remaining_tokens:
            remaining_tokens -= token_count
            input_indices.append(int(index))
    input_indices.sort()
    inputs = [sentences[index] for index in input_indices]
    importance = normalize_scores(scores)[input_indices]
    return UncheckedSummary(inputs, [*map(extract_terms, inputs)], importance, variant)


def _is_statement(sentence: str) -> bool:
    return sentence.endswith(".") and not sentence.startswith(('"', "“", "‘", "`", "'"))
