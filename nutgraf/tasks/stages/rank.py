"""Rank a topic's sentences by fuzzy inference, TextRank or a baseline score."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from nutgraf.config import RankSettings, compute_file_digest
from nutgraf.models.scoring.fuzzy import DEFAULT_RULES, FloatVector, load_rules
from nutgraf.models.scoring.textrank import compute_textrank
from nutgraf.tasks.schemas import CandidateRow, RankRow
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.stages.embed import read_vectors
from nutgraf.tasks.stages.resolve import get_first_candidates
from nutgraf.tasks.stages.weigh import ConceptIndex


def rank_sentences(
    settings: RankSettings, *, candidates: pa.Table, concepts: pa.Table, embeddings: pa.Table
) -> list[RankRow]:
    if not len(candidates):
        return []
    sentence_ids, vectors = read_vectors(embeddings, "sentence")
    sentences = get_first_candidates(candidates)

    def compute_fuzzy_ranks() -> FloatVector:
        antecedents = compute_antecedents(sentences, ConceptIndex(concepts), embeddings)
        return load_rules(settings.rules).infer_ranks(
            {name: values for name, values in antecedents.items() if name not in settings.without},
            settings.defuzzification,
        )

    def compute_lead_ranks() -> FloatVector:
        """Rank the newest article first, in sentence order, as NIST's baseline does."""
        positions = np.array([row.position for row in sentences])
        return scale_min_max(np.array(sentence_ids) - (1 + 1e-4) * positions)

    rankers: dict[str, Callable[[], FloatVector]] = {
        "fuzzy": compute_fuzzy_ranks,
        "textrank": lambda: scale_min_max(compute_textrank(vectors @ vectors.T)),
        "centroid": lambda: scale_min_max(vectors @ vectors.mean(axis=0)),
        "lead": compute_lead_ranks,
    }
    ranks = np.array([rankers[name]() for name in settings.rankers]).reshape(-1, len(sentence_ids))
    return list(map(RankRow, sentence_ids, ranks.T.tolist()))


def compute_antecedents(
    sentences: Sequence[CandidateRow], concept_index: ConceptIndex, embeddings: pa.Table
) -> dict[str, FloatVector]:
    """Return the fuzzy rules' input variables by name, with one value for each sentence."""
    _, sentence_vectors = read_vectors(embeddings, "sentence")
    _, title_vectors = read_vectors(embeddings, "title")
    _, description_vectors = read_vectors(embeddings, "description")
    concept_weights = np.array([concept_index.sum_weights(row.text) for row in sentences])
    return {
        "title_similarity": scale_min_max((sentence_vectors @ title_vectors.T).max(axis=1)),
        "description_similarity": scale_min_max(
            (sentence_vectors @ description_vectors.T).max(axis=1)
        ),
        "key_score": scale_min_max(concept_weights),
        "position": np.array([row.relative_position for row in sentences], float),
        "length": np.array([row.word_count for row in sentences], float),
    }


def scale_min_max(values: FloatVector) -> FloatVector:
    """Scale `values` to [0, 1]. If they are all equal, return 0.5 for each."""
    value_range = np.ptp(values)
    has_variation = value_range > 1e-6
    return (values - values.min()) / value_range if has_variation else np.full(len(values), 0.5)


RANK = Stage(
    "rank",
    1,
    RankRow,
    rank_sentences,
    lambda settings: settings.rank,
    lambda rank_settings: compute_file_digest(rank_settings.rules or DEFAULT_RULES),
)
