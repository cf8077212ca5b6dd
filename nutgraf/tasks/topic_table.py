"""The pipeline's input table: one row for each topic and article."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
import pyarrow as pa

from nutgraf.models.boilerplate.repetition import mask_spans
from nutgraf.models.text.edits import Span
from nutgraf.storage.schemas import ARTICLE_REFERENCE

TOPIC_ARTICLES = pa.schema(
    [
        ("topic_id", pa.string()),
        *ARTICLE_REFERENCE,
        ("date", pa.date32()),
        ("text", pa.large_string()),
    ]
)

BoilerplateSpans = Mapping[str, Sequence[Span]]
"""The sorted boilerplate spans of each article version that has any."""


def select_boilerplate(boilerplate: BoilerplateSpans, versions: Iterable[str]) -> BoilerplateSpans:
    """Return the `boilerplate` entries of `versions`, sorted for a deterministic cache key."""
    return {version: boilerplate[version] for version in sorted(versions) if version in boilerplate}


def mask_boilerplate(articles: pa.Table, boilerplate: BoilerplateSpans) -> pa.Table:
    """Return `articles` with line breaks in place of `boilerplate`, which preserves offsets."""
    if not boilerplate:
        return articles
    field = articles.schema.field("text")
    chunks = [
        pa.array(
            [
                mask_spans(row["text"], boilerplate.get(row["version"], ()))
                for row in batch.to_pylist()
            ],
            field.type,
        )
        for batch in articles.select(["version", "text"]).to_batches(1000)
    ]
    column_index = articles.schema.get_field_index("text")
    return articles.set_column(column_index, field, pa.chunked_array(chunks, field.type))


def join_topic_articles(members: pd.DataFrame, articles: pa.Table) -> pa.Table:
    """Join `members` to `articles` on `version`, sorted by topic and then by date.

    A null `topic_id` is replaced by the article's `key`, which makes a single-article topic.
    """
    topic_ids = members["topic_id"]
    if topic_ids.hasnans:
        topic_ids = topic_ids.fillna(members["key"])
    membership = pa.table(
        {
            "topic_id": pa.array(topic_ids, pa.string()),
            "version": pa.array(members["version"], pa.string()),
            "date": pa.array(members["date"], pa.date32()),
        }
    )
    rows = membership.join(articles.drop_columns("topic_id"), "version")
    # Arrow joins do not preserve row order, and the solver breaks ties by row order.
    sort_columns = ("topic_id", "date", "published", "article_id", "version")
    rows = rows.sort_by([(name, "ascending") for name in sort_columns])
    return rows.select(TOPIC_ARTICLES.names).cast(TOPIC_ARTICLES)
