"""Select the summary's candidates, and sort them into reading order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nutgraf.config import SelectSettings, Settings
from nutgraf.models.passages.additions import AdditionScores
from nutgraf.models.passages.objective import (
    NEWS_WEIGHTS,
    QUERY_WEIGHTS,
    PassageSentence,
    Variant,
    add_passage_terms,
)
from nutgraf.models.selection.ilp import solve_ilp
from nutgraf.models.selection.problem import (
    SelectionProblem,
    compute_knapsack_bound,
    select_by_rank,
)
from nutgraf.tasks.schemas import AnchorRow, CandidateRow, ClaimRow, ScoreRow, SelectionRow
from nutgraf.tasks.stage import Stage, build_lookup
from nutgraf.tasks.stages.embed import read_vectors
from nutgraf.tasks.stages.focus import read_query
from nutgraf.tasks.stages.weigh import ConceptIndex
from nutgraf.tasks.tables import read_rows


class SelectParameters(NamedTuple):
    select: SelectSettings
    max_words: int

    @classmethod
    def from_settings(cls, settings: Settings) -> "SelectParameters":
        return cls(settings.select, settings.words)


def select_candidates(
    parameters: SelectParameters,
    *,
    candidates: pa.Table,
    concepts: pa.Table,
    ranks: pa.Table,
    clusters: pa.Table,
    embeddings: pa.Table | None = None,
) -> list[SelectionRow]:
    """Select individual sentences, and order them by their relative positions."""
    settings, max_words = parameters
    rows = [row for row in read_rows(candidates, CandidateRow) if row.word_count <= max_words]
    rows = [row for row in rows if row.word_count >= settings.min_sentence_words] or rows
    rows = [row for row in rows if not row.is_context_dependent] or rows
    rows.sort(key=lambda row: row.relative_position)
    if not rows:
        return []

    sentence_ids = [row.sentence_id for row in rows]
    rank_matrix = _read_rank_matrix(ranks, rows)
    labels = sentence_ids
    if settings.strategy != "top_rank":
        cluster_by_sentence = build_lookup(clusters, "sentence_id", "cluster")
        labels = [cluster_by_sentence[sentence_id] for sentence_id in sentence_ids]
    problem = replace(
        _build_problem(settings, max_words, rows, rank_matrix, ConceptIndex(concepts)),
        exclusion_groups=[group for group in _group_indices(labels) if len(group) > 1],
    )
    if settings.strategy in ("ilp", "one_per_cluster"):
        selected_indices = solve_ilp(problem, settings.work_limit)
    elif embeddings is None:
        selected_indices = select_by_rank(problem, rank_matrix.sum(axis=1))
    else:
        vector_by_sentence = dict(zip(*read_vectors(embeddings, "sentence"), strict=True))
        vectors = np.array([vector_by_sentence[sentence_id] for sentence_id in sentence_ids])
        selected_indices = select_by_rank(problem, rank_matrix.sum(axis=1), vectors @ vectors.T)
    return [SelectionRow.from_candidate(rows[index]) for index in selected_indices]


def select_passages(
    parameters: SelectParameters,
    *,
    candidates: pa.Table,
    concepts: pa.Table,
    ranks: pa.Table,
    clusters: pa.Table,
    shortlist: pa.Table,
    scores: pa.Table,
    claims: pa.Table,
    queries: pa.Table,
) -> list[SelectionRow]:
    """Select the opener, then anchor sentences in source order, then additions."""
    settings, max_words = parameters
    rows = [row for row in read_rows(candidates, CandidateRow) if row.word_count <= max_words]
    anchor_rows = {row.sentence_id: row for row in read_rows(shortlist, AnchorRow)}
    openers = [row for row in rows if anchor_rows[row.sentence_id].is_opener]
    if not openers:
        return []
    rows = [
        row
        for row in rows
        if row.sentence_id != openers[0].sentence_id
        and row.word_count >= settings.min_sentence_words
    ]
    rows = openers + sorted(rows, key=lambda row: row.version != openers[0].version)
    rank_matrix = _read_rank_matrix(ranks, rows)
    problem = add_passage_terms(
        _build_problem(settings, max_words, rows, rank_matrix, ConceptIndex(concepts)),
        list(_build_passage_sentences(rows, anchor_rows, clusters, scores, claims)),
        QUERY_WEIGHTS if any(read_query(queries)) else NEWS_WEIGHTS,
        settings.most_overlap,
    )
    selected_indices = solve_ilp(problem, settings.work_limit)
    return [SelectionRow.from_candidate(rows[index]) for index in selected_indices]


def _build_passage_sentences(
    rows: list[CandidateRow],
    anchor_rows: Mapping[int, AnchorRow],
    clusters: pa.Table,
    scores: pa.Table,
    claims: pa.Table,
) -> Iterator[PassageSentence]:
    cluster_by_sentence = build_lookup(clusters, "sentence_id", "cluster")
    scores_by_sentence = {row.sentence_id: row for row in read_rows(scores, ScoreRow)}
    claim_rows, anchor_date = read_rows(claims, ClaimRow), rows[0].article_date
    for sentence_id, group in groupby(rows, lambda row: row.sentence_id):
        variants = list(group)
        article_date, anchor_row = variants[0].article_date, anchor_rows[sentence_id]
        yield PassageSentence(
            sentence_id=sentence_id,
            article=variants[0].version,
            position=variants[0].position,
            may_be_older=not (article_date and anchor_date and article_date >= anchor_date),
            scores=scores_by_sentence[sentence_id].to_sentence_scores(),
            addition=AdditionScores(
                anchor_row.addition_value,
                anchor_row.addition_harm,
                anchor_row.supersedes,
                anchor_row.is_separate_event,
            ),
            is_parallel_event=anchor_row.is_parallel_event,
            cluster=cluster_by_sentence[sentence_id],
            disputes=[
                claim.dispute_index for claim in claim_rows if claim.sentence_id == sentence_id
            ],
            variants=[
                Variant(
                    row.text,
                    row.requires,
                    row.provides,
                    row.is_context_dependent,
                    row.has_relative_date,
                    row.is_edited,
                )
                for row in variants
            ],
        )


def _read_rank_matrix(ranks: pa.Table, rows: list[CandidateRow]) -> NDArray[np.float64]:
    ranks_by_sentence = build_lookup(ranks, "sentence_id", "ranks")
    return np.array([ranks_by_sentence[row.sentence_id] for row in rows])


def _build_problem(
    settings: SelectSettings,
    max_words: int,
    rows: list[CandidateRow],
    rank_matrix: NDArray[np.float64],  # (candidate_count, ranker_count)
    concept_index: ConceptIndex,
) -> SelectionProblem:
    """Build the objective, normalizing each term by its upper bound within `max_words`."""
    lengths = np.array([row.word_count for row in rows])
    scores = np.zeros(len(rows))
    for ranks in rank_matrix.T:
        term = ranks * lengths**settings.length_power
        scores += settings.rank_weight * term / compute_knapsack_bound(term, lengths, max_words)
    uses_concepts = settings.strategy in ("passages", "ilp")
    concept_indices = [
        concept_index.find_concept_indices(row.text) if uses_concepts else [] for row in rows
    ]
    weights = np.array(concept_index.weights)
    weight_sums = np.array([weights[indices].sum() for indices in concept_indices])
    upper_bound = compute_knapsack_bound(weight_sums, lengths, max_words)
    weights = settings.concept_weight * weights / upper_bound
    return SelectionProblem(
        lengths.tolist(), scores.tolist(), concept_indices, weights.tolist(), max_words
    )


def _group_indices(labels: list[int]) -> list[list[int]]:
    """Return the indices of each distinct label, in order of first occurrence."""
    indices_by_label = defaultdict(list)
    for index, label in enumerate(labels):
        indices_by_label[label].append(index)
    return list(indices_by_label.values())


SELECT = Stage("select", 4, SelectionRow, select_candidates, SelectParameters.from_settings)
SELECT_PASSAGES = Stage("select", 8, SelectionRow, select_passages, SelectParameters.from_settings)
