"""ERSS: select the sentences that mention the query's fuzzy coreference clusters."""

from collections.abc import Iterator, Sequence

import numpy as np

from nutgraf.evaluation.baselines.sentences import BaselineTopic, FloatArray, join_sentences
from nutgraf.models.text.parser import MAX_PARSED_CHARACTERS, load_parser
from nutgraf.models.text.tokens import extract_content_stems

NounPhrase = tuple[str, ...]  # content stems; the last is the head

_MAX_CANDIDATES = 120
_MIN_MEMBERSHIP = 0.5
_NON_QUERY_WEIGHT = 0.25
_MENTION_DISCOUNT = 0.7


def summarize_with_erss(topic: BaselineTopic, max_words: int) -> str:
    return join_sentences(_iterate_sentences(topic), max_words)


def compute_coreference_degree(first: NounPhrase, second: NounPhrase) -> float:
    """Return the fuzzy union (maximum) of three heuristics: shared stems, head and containment."""
    first_stems, second_stems = set(first), set(second)
    return max(
        len(first_stems & second_stems) / len(first_stems | second_stems),
        0.6 * (first[-1] == second[-1]),
        0.8 * (first_stems <= second_stems or second_stems <= first_stems),
    )


def build_clusters(phrases: Sequence[Sequence[NounPhrase]]) -> FloatArray:
    """Return the membership (cluster_count, text_count) of texts with the given noun `phrases`.

    In order of frequency, each phrase seeds a cluster unless it corefers with an earlier seed.
    A text's membership is the maximum coreference degree between its phrases and the seed.
    """
    text_indices: dict[NounPhrase, list[int]] = {}
    for text_index, text_phrases in enumerate(phrases):
        for phrase in text_phrases:
            text_indices.setdefault(phrase, []).append(text_index)
    clusters, clustered_phrases = [], set()
    for seed in sorted(text_indices, key=lambda phrase: -len(text_indices[phrase])):
        if seed in clustered_phrases:
            continue
        memberships, seed_stems = np.zeros(len(phrases)), set(seed)
        for phrase, indices in text_indices.items():
            if seed_stems.isdisjoint(phrase):
                continue
            if (degree := compute_coreference_degree(seed, phrase)) >= _MIN_MEMBERSHIP:
                clustered_phrases.add(phrase)
                memberships[indices] = np.maximum(memberships[indices], degree)
        clusters.append(memberships)
    return np.array(clusters).reshape(len(clusters), len(phrases))


def _iterate_sentences(topic: BaselineTopic) -> Iterator[str]:
    article_indices = _select_candidates(topic)
    if not (sentences := list(article_indices)):
        return
    clusters = build_clusters(_extract_noun_phrases([topic.query, *sentences]))
    query_memberships, memberships = clusters[:, 0], clusters[:, 1:]
    sentence_article_indices = np.array([*article_indices.values()])
    article_counts = np.array([len(set(sentence_article_indices[row > 0])) for row in memberships])
    weights = np.log1p(article_counts) * np.maximum(query_memberships, _NON_QUERY_WEIGHT)
    costs = np.sqrt([len(sentence.split()) for sentence in sentences])
    is_selected = np.zeros(len(sentences), bool)
    for _ in sentences:
        index = int(np.argmax(np.where(is_selected, -np.inf, weights @ memberships / costs)))
        yield sentences[index]
        is_selected[index] = True
        weights *= _MENTION_DISCOUNT ** memberships[:, index]


def _select_candidates(topic: BaselineTopic) -> dict[str, int]:
    """Map the top sentences, ranked by query stem count and then position, to article indices."""
    query_stems = set(extract_content_stems(topic.query))
    ranking = sorted(
        (-len(query_stems.intersection(extract_content_stems(sentence))), position, index, sentence)
        for index, article in enumerate(topic.articles)
        for position, sentence in enumerate(article)
    )
    return {sentence: index for _, _, index, sentence in ranking[:_MAX_CANDIDATES]}


def _extract_noun_phrases(texts: Sequence[str]) -> list[list[NounPhrase]]:
    prefixes = (text[:MAX_PARSED_CHARACTERS] for text in texts)
    return [
        [stems for chunk in doc.noun_chunks if (stems := tuple(extract_content_stems(chunk.text)))]
        for doc in load_parser().pipe(prefixes, disable=["ner", "lemmatizer"])
    ]
