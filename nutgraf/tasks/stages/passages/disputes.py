"""Find the claims on which a topic's articles disagree."""

import pyarrow as pa

from nutgraf.models.passages.disputes import find_disputes
from nutgraf.models.text.edits import normalize_wire_punctuation
from nutgraf.models.text.outlets import get_outlet_label
from nutgraf.storage.rows import Citation
from nutgraf.tasks.schemas import ClaimRow
from nutgraf.tasks.stage import Stage, get_column_values, ignore_settings
from nutgraf.tasks.topic_sentences import TopicSentences


def find_claims(
    _: None, *, articles: pa.Table, sentences: pa.Table, scores: pa.Table
) -> list[ClaimRow]:
    """Compare the scored sentences, and return the claims of each dispute."""
    if len(articles) < 2:
        return []
    topic = TopicSentences(articles, sentences)
    scored_sentences = map(
        topic.sentence_by_id.__getitem__, get_column_values(scores, "sentence_id")
    )
    pool = [sentence for sentence in scored_sentences if sentence.row.is_complete]
    disputes = find_disputes(
        [sentence.row.text for sentence in pool],
        [sentence.article_index for sentence in pool],
        [topic.timestamps[sentence.article_index] for sentence in pool],
    )
    sources, urls = (get_column_values(articles, name) for name in ("source", "url"))
    claims = []
    for dispute_index, pool_indices in enumerate(disputes):
        for claim_index, located_sentence in enumerate(map(pool.__getitem__, pool_indices)):
            row, article_index, span = (
                located_sentence.row,
                located_sentence.article_index,
                located_sentence.sentence.span,
            )
            citation = Citation(
                article_id=topic.article_ids[article_index],
                version=row.version,
                start=span.start,
                end=span.end,
            )
            claims.append(
                ClaimRow(
                    dispute_index=dispute_index,
                    claim_index=claim_index,
                    sentence_id=row.sentence_id,
                    text=normalize_wire_punctuation(row.text),
                    source=get_outlet_label(sources[article_index], urls[article_index]),
                    citations=[citation],
                )
            )
    return claims


FIND_CLAIMS = Stage("disputes", 1, ClaimRow, find_claims, ignore_settings)
