"""Concepts as in the fuzzy ranking paper: the RAKE keyphrases most similar to the query."""

import pyarrow as pa

from nutgraf.config import EmbedSettings
from nutgraf.models.scoring.embedding import embed_texts, get_embedder_fingerprint
from nutgraf.models.scoring.rake import score_keyphrases
from nutgraf.models.text.tokens import extract_stems
from nutgraf.tasks.schemas import ConceptRow, FocusRow, KeyphraseRow
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.stages.resolve import get_first_candidates
from nutgraf.tasks.tables import read_rows


def find_keyphrases(
    settings: EmbedSettings | None, *, candidates: pa.Table, focus: pa.Table
) -> list[KeyphraseRow]:
    """Score the keyphrases. If `settings` is None (no filtering), `similarity` is None."""
    scores = score_keyphrases([row.text for row in get_first_candidates(candidates)])
    if settings is None or not scores:
        return [KeyphraseRow(phrase, score, similarity=None) for phrase, score in scores.items()]
    [focus_row] = read_rows(focus, FocusRow)
    query_phrases = list(score_keyphrases(focus_row.description)) or focus_row.description
    texts = [*scores, *query_phrases]
    vectors = embed_texts(texts, settings, query_indices=range(len(scores), len(texts)))
    similarities = (vectors[: len(scores)] @ vectors[len(scores) :].T).max(axis=1)
    return list(map(KeyphraseRow, scores, scores.values(), similarities.tolist()))


def filter_keyphrases(max_keyphrases: int, *, keyphrases: pa.Table) -> list[ConceptRow]:
    """Keep the `max_keyphrases` keyphrases most similar to the query; 0 means no limit."""
    ranked_keyphrases = keyphrases.sort_by([("similarity", "descending"), ("phrase", "ascending")])
    weights: dict[str, float] = {}
    for row in read_rows(ranked_keyphrases.slice(0, max_keyphrases or None), KeyphraseRow):
        weights.setdefault(" ".join(extract_stems(row.phrase)), row.score)
    return [ConceptRow(concept, weight) for concept, weight in weights.items()]


# With two stages, changing `weigh.keyphrases` does not recompute the embeddings.
FIND_KEYPHRASES = Stage(
    "keyphrases",
    2,
    KeyphraseRow,
    find_keyphrases,
    lambda settings: settings.embed if settings.weigh.keyphrases else None,
    lambda embed_settings: embed_settings and get_embedder_fingerprint(embed_settings),
)
FILTER_KEYPHRASES = Stage(
    "nearest-keyphrases",
    1,
    ConceptRow,
    filter_keyphrases,
    lambda settings: settings.weigh.keyphrases,
)
