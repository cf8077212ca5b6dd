"""Features of a topic's unigrams and bigrams, from which their weights are predicted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nutgraf.models.english.sentence_features import DAY_WORD_PATTERN, SENTENCE_KIND_CUES
from nutgraf.models.text.tokens import (
    WORD_PATTERN,
    extract_concepts,
    extract_content_stems,
    get_stop_words,
    get_word_frequency,
    stem_word,
)

Array = NDArray[Any]
_DAY_WORD = re.compile(DAY_WORD_PATTERN)
_TOKEN = re.compile(rf"""{WORD_PATTERN.pattern}|``|''|["“”();:]|, | [_—–-]+ """)
_QUOTATION_MARKS = frozenset(["``", "''", '"', "“", "”"])
_QUOTE_CODE, _CLAUSE_BREAK_CODE = -1, -2


@dataclass(frozen=True)
class TopicText:
    sentences: Sequence[str]
    article_indices: Sequence[int]  # per sentence; the oldest article is 0
    positions: Sequence[int]  # per sentence, within its article
    is_complete: Sequence[bool]  # false for part of a longer quotation
    titles: Sequence[str] = ()
    query_title: str = ""
    query_description: str = ""


class ConceptFeatures(NamedTuple):
    concepts: list[str]  # stemmed unigrams, then stemmed bigrams
    word_indices: Array  # (concept_count, 2): indices in `concepts` of the first and last word
    columns: dict[str, Array]


def compute_concept_features(topic: TopicText) -> ConceptFeatures:
    """Return the features of all unigrams, and of repeated or high-priority bigrams."""
    tokens = _TokenArrays(topic)
    vocabulary_size = len(tokens.stems)
    if not vocabulary_size:
        return ConceptFeatures([], np.zeros((0, 2), int), {})
    sentence_features = _compute_sentence_features(topic, tokens)

    # An occurrence of a unigram or bigram is identified by the index of its first token.
    bigram_starts = np.flatnonzero(tokens.sentence_indices[1:] == tokens.sentence_indices[:-1])
    codes = (
        tokens.word_indices[bigram_starts] * vocabulary_size
        + tokens.word_indices[bigram_starts + 1]
    )
    _, code_indices, counts = np.unique(codes, return_inverse=True, return_counts=True)
    is_high_priority = (sentence_features["position"] < 3) | (sentence_features["priority"] < 60)
    is_kept = (counts[code_indices] > 1) | is_high_priority[tokens.sentence_indices[bigram_starts]]
    bigram_codes, bigram_indices = np.unique(codes[is_kept], return_inverse=True)
    start_indices = np.concatenate([np.arange(len(tokens.word_indices)), bigram_starts[is_kept]])
    end_indices = np.concatenate([np.arange(len(tokens.word_indices)), bigram_starts[is_kept] + 1])
    occurrences = _OccurrenceAggregator(
        np.concatenate([tokens.word_indices, vocabulary_size + bigram_indices])
    )
    first_word_indices = np.concatenate(
        [np.arange(vocabulary_size), bigram_codes // vocabulary_size]
    )
    last_word_indices = np.concatenate([np.arange(vocabulary_size), bigram_codes % vocabulary_size])
    bigram_stems = (
        map(tokens.stems.__getitem__, word_indices[vocabulary_size:].tolist())
        for word_indices in (first_word_indices, last_word_indices)
    )
    concepts = [*tokens.stems, *map(" ".join, zip(*bigram_stems, strict=True))]

    sentence_values = {
        name: values[tokens.sentence_indices[start_indices]]
        for name, values in sentence_features.items()
    }
    article_count = len(set(topic.article_indices))
    occurrence_counts = occurrences.compute_sum(np.ones(len(start_indices)))
    is_first_in_article = occurrences.flag_first_occurrences(sentence_values["article"])

    def compute_article_fraction(values: Array | float) -> Array:
        return np.asarray(occurrences.compute_sum(is_first_in_article * values) / article_count)

    concept_indices = dict(zip(concepts, range(len(concepts)), strict=True))

    def compute_text_fraction(texts: Sequence[str]) -> Array:
        ngram_sets = [extract_ngrams(text) for text in texts if text]
        if not ngram_sets:
            return np.full(len(concepts), np.nan)
        matched_indices = [
            concept_indices[concept]
            for ngrams in ngram_sets
            for concept in ngrams
            if concept in concept_indices
        ]
        return np.bincount(np.array(matched_indices, int), minlength=len(concepts)) / len(
            ngram_sets
        )

    columns = {
        "is_pair": np.arange(len(concepts)) >= vocabulary_size,
        "articles": np.full(len(concepts), min(article_count, 25)),
        "article_share": compute_article_fraction(1),
        "count": occurrence_counts / article_count,
        "lead_share": compute_article_fraction(sentence_values["position"] == 0),
        "opening_share": compute_article_fraction(sentence_values["position"] < 3),
        "early_share": compute_article_fraction(1 / np.sqrt(1 + sentence_values["position"])),
        "on_topic_share": compute_article_fraction(sentence_values["article_centrality"] ** 2),
        "earliest_position": occurrences.compute_min(sentence_values["position"]),
        "mean_position": occurrences.compute_sum(np.log1p(sentence_values["position"]))
        / occurrence_counts,
        "first_article": occurrences.compute_min(sentence_values["article"]) / article_count,
        "last_article": (occurrences.compute_max(sentence_values["article"]) + 1) / article_count,
        "quoted": occurrences.compute_sum(tokens.is_quoted[start_indices]) / occurrence_counts,
        "capitals": occurrences.compute_sum(
            (tokens.is_capitalized[start_indices] + tokens.is_capitalized[end_indices]) / 2
        )
        / occurrence_counts,
        "place_in_sentence": occurrences.compute_sum(
            tokens.positions[start_indices] / sentence_values["length"]
        )
        / occurrence_counts,
        "sentence_length": occurrences.compute_sum(sentence_values["length"]) / occurrence_counts,
        "clause": occurrences.compute_sum(np.minimum(tokens.clause_indices[start_indices], 3))
        / occurrence_counts,
        "across_a_mark": occurrences.compute_sum(
            tokens.clause_indices[start_indices] != tokens.clause_indices[end_indices]
        )
        / occurrence_counts,
        "opens_sentence": occurrences.compute_sum(tokens.positions[start_indices] == 0)
        / occurrence_counts,
        # Varied contexts distinguish a widely reported concept from one duplicated sentence.
        "words_before": occurrences.compute_sum(
            occurrences.flag_first_occurrences(np.roll(tokens.word_indices, 1)[start_indices])
        )
        / article_count,
        "words_after": occurrences.compute_sum(
            occurrences.flag_first_occurrences(np.roll(tokens.word_indices, -1)[end_indices])
        )
        / article_count,
        "sentence_lengths": occurrences.compute_sum(
            occurrences.flag_first_occurrences(sentence_values["length"])
        )
        / article_count,
        **{
            kind: occurrences.compute_sum(sentence_values[kind]) / occurrence_counts
            for kind in SENTENCE_KIND_CUES
        },
        "in_titles": compute_text_fraction(topic.titles),
        "in_query_title": compute_text_fraction([topic.query_title]),
        "in_query_description": compute_text_fraction([topic.query_description]),
    }
    for name in ("centrality", "lead_similarity", "echo", "query_similarity", "query_feedback"):
        columns[f"best_{name}"] = occurrences.compute_max(sentence_values[name])
        columns[f"mean_{name}"] = occurrences.compute_sum(sentence_values[name]) / occurrence_counts
        columns[f"total_{name}"] = (
            occurrences.compute_sum(sentence_values[name] ** 2) / article_count
        )
    columns["stickiness"] = (
        2
        * occurrence_counts
        / (occurrence_counts[first_word_indices] + occurrence_counts[last_word_indices])
    )
    columns["share_of_rarer_word"] = occurrence_counts / np.minimum(
        occurrence_counts[first_word_indices], occurrence_counts[last_word_indices]
    )

    frequencies = tokens.frequency
    word_features = {
        "frequency": frequencies,
        "surprise": np.log10(occurrence_counts[:vocabulary_size] / len(tokens.word_indices) * 1e9)
        - frequencies,
        "stop": tokens.is_stop_word,
        "digits": np.array([word.isdigit() * len(word) for word in tokens.stems]),
        "past": np.array([form.endswith("ed") for form in tokens.surface_forms]),
        "letters": np.array([len(form) for form in tokens.surface_forms]),
        "day": np.array([bool(_DAY_WORD.fullmatch(word)) for word in tokens.surface_forms]),
        **{
            name: columns[name][:vocabulary_size]
            for name in ("article_share", "early_share", "count", "capitals", "in_titles")
        },
        "in_query": np.fmax(2 * columns["in_query_title"], columns["in_query_description"])[
            :vocabulary_size
        ],
    }
    for name, values in word_features.items():
        columns[f"first_{name}"], columns[f"last_{name}"] = (
            values[first_word_indices],
            values[last_word_indices],
        )
    # Sum the salience of the three tokens on each side of an occurrence.
    salience = (columns["early_share"][:vocabulary_size] * ~tokens.is_stop_word)[
        tokens.word_indices
    ]
    neighbour_salience = np.convolve(salience, [1, 1, 1, 0, 1, 1, 1])[3:-3]
    columns["surroundings"] = (
        occurrences.compute_sum(neighbour_salience[start_indices] + neighbour_salience[end_indices])
        / occurrence_counts
    )
    rarer_word_indices = np.where(
        frequencies[first_word_indices] < frequencies[last_word_indices],
        first_word_indices,
        last_word_indices,
    )
    columns["rarer_early_share"] = columns["early_share"][rarer_word_indices]
    return ConceptFeatures(
        concepts, np.column_stack([first_word_indices, last_word_indices]), columns
    )


def extract_ngrams(text: str) -> set[str]:
    return set(extract_concepts(text, 2))


class _TokenArrays:
    """A topic's vocabulary, and arrays with one element per word token."""

    def __init__(self, topic: TopicText) -> None:
        self.stem_indices: dict[str, int] = {}
        self.surface_forms: list[str] = []  # the first surface form of each stem
        self.sentence_tokens = sentence_tokens = list(map(_TOKEN.findall, topic.sentences))
        tokens = list(chain.from_iterable(sentence_tokens))
        codes = {token: self._encode_token(token) for token in dict.fromkeys(tokens)}
        token_codes = np.fromiter(map(codes.__getitem__, tokens), np.int64, len(tokens))
        token_counts = np.array(list(map(len, sentence_tokens)), np.int64)
        is_word = token_codes >= 0
        self.sentence_indices = np.repeat(np.arange(len(sentence_tokens)), token_counts)[is_word]

        def count_preceding_tokens(mask: Array) -> Array:
            counts = np.cumsum(mask) - mask
            return np.asarray(
                counts[is_word]
                - counts[(np.cumsum(token_counts) - token_counts)[self.sentence_indices]]
            )

        self.word_indices, self.positions = (
            token_codes[is_word] // 2,
            count_preceding_tokens(is_word),
        )
        self.is_capitalized = token_codes[is_word] % 2 * (self.positions > 0)
        is_complete = np.array(topic.is_complete, bool)[self.sentence_indices]
        self.is_quoted = np.where(
            is_complete, count_preceding_tokens(token_codes == _QUOTE_CODE) % 2, 1
        )
        self.clause_indices = count_preceding_tokens(token_codes == _CLAUSE_BREAK_CODE)
        self.stems = list(self.stem_indices)
        self.is_stop_word = np.array([form in get_stop_words() for form in self.surface_forms])
        # Zipf scale: log10 of occurrences per billion words of general English.
        self.frequency = np.log10([1e9 * get_word_frequency(form) for form in self.surface_forms])

    def _encode_token(self, token: str) -> int:
        """Return a negative code for punctuation, else 2 * stem index + is_capitalized."""
        if not token.isalnum():
            return _QUOTE_CODE if token in _QUOTATION_MARKS else _CLAUSE_BREAK_CODE
        stem_index = self.stem_indices.setdefault(
            stem_word(form := token.lower()), len(self.stem_indices)
        )
        if stem_index == len(self.surface_forms):
            self.surface_forms.append(form)
        return 2 * stem_index + token[0].isupper()


class _OccurrenceAggregator:
    """Reductions of per-occurrence values to one value per concept."""

    def __init__(self, ids: Array) -> None:
        self._ids, self._order = ids, np.argsort(ids, kind="stable")
        self._starts = np.flatnonzero(np.diff(ids[self._order], prepend=-1))

    def compute_sum(self, values: Array) -> Array:
        return np.bincount(self._ids, values)

    def compute_min(self, values: Array) -> Array:
        return np.asarray(np.minimum.reduceat(values[self._order], self._starts))

    def compute_max(self, values: Array) -> Array:
        return np.asarray(np.maximum.reduceat(values[self._order], self._starts))

    def flag_first_occurrences(self, values: Array) -> Array:
        """Flag the first occurrence of each distinct (concept, value) pair."""
        flags = np.zeros(len(values))
        flags[np.unique(self._ids * (values.max() + 1) + values, return_index=True)[1]] = 1
        return flags


def _compute_sentence_features(topic: TopicText, tokens: _TokenArrays) -> dict[str, Array]:
    sentence_count, vocabulary_size = len(topic.sentences), len(tokens.stems)
    article_indices, positions = (
        np.unique(topic.article_indices, return_inverse=True)[1],
        np.array(topic.positions),
    )
    rarity = np.maximum(7 - tokens.frequency, 0.5) * ~tokens.is_stop_word

    def build_incidence_matrix(
        rows: Array, columns: Array, shape: tuple[int, int]
    ) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()

    sentence_words = build_incidence_matrix(
        tokens.sentence_indices, tokens.word_indices, (sentence_count, vocabulary_size)
    )
    article_words = build_incidence_matrix(
        article_indices[tokens.sentence_indices],
        tokens.word_indices,
        (article_indices.max() + 1, vocabulary_size),
    )

    def compute_relative_cosine(target: Array, rows: sparse.csr_array = sentence_words) -> Array:
        """Return each row's cosine with the bag of words `target`, divided by the maximum."""
        cosines = rows @ (rarity**2 * target) / np.sqrt(rows @ rarity**2 + 10)
        return np.asarray(cosines / max(cosines.max(), 1e-9))

    document_frequency = article_words.sum(axis=0)
    lengths = np.bincount(tokens.sentence_indices, minlength=sentence_count)
    features = {
        "article": article_indices,
        "position": positions,
        "length": lengths,
        "centrality": compute_relative_cosine(document_frequency - 0.9),
        "article_centrality": compute_relative_cosine(document_frequency - 0.9, article_words)[
            article_indices
        ],
        "lead_similarity": compute_relative_cosine((1 / (1 + positions) ** 2) @ sentence_words),
        "echo": sentence_words
        @ ((document_frequency - 1) * ~tokens.is_stop_word)
        / (lengths + 5)
        / article_words.shape[0],
        **{
            kind: ~np.array(list(map(cues.isdisjoint, tokens.sentence_tokens)), bool)
            for kind, cues in SENTENCE_KIND_CUES.items()
        },
        "query_similarity": np.full(sentence_count, np.nan),
        "query_feedback": np.full(sentence_count, np.nan),
    }
    priority = features["centrality"]
    if topic.query_title or topic.query_description:
        query_counts = np.zeros(vocabulary_size)
        for word in extract_content_stems(f"{topic.query_title} {topic.query_description}"):
            if word in tokens.stem_indices:
                query_counts[tokens.stem_indices[word]] += 1
        similarity = features["query_similarity"] = compute_relative_cosine(np.sqrt(query_counts))
        is_top_match = similarity >= np.sort(similarity)[-min(sentence_count, 20)]
        features["query_feedback"] = compute_relative_cosine(
            (is_top_match * similarity) @ sentence_words
        )
        priority = priority + similarity
    return features | {"priority": np.argsort(np.argsort(-priority, kind="stable"))}
