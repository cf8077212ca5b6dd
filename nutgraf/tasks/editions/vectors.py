"""Term and entity vectors of articles, stored as table columns so that they can be cached."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import pyarrow as pa

from nutgraf.config import compute_digest
from nutgraf.models.grouping.entity_vectors import build_entity_vectors
from nutgraf.models.grouping.term_vectors import build_sparse_matrix, build_term_vectors
from nutgraf.models.grouping.threads import TopicProfiles
from nutgraf.models.text.outlets import strip_outlet_suffix
from nutgraf.storage.batches import Batches
from nutgraf.storage.rows import ArticleRow
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.editions.boilerplate import MIN_CACHED_ARTICLES
from nutgraf.tasks.editions.schemas import ARTICLE_VECTORS, VECTOR_COLUMNS
from nutgraf.tasks.stage import StageResult
from nutgraf.tasks.topic_table import BoilerplateSpans, mask_boilerplate, select_boilerplate

GROUP_VERSION = 4  # increment when this module or a model changes the vectors or groups


def load_article_vectors(
    cache: Cache, batches: Batches, members: pd.DataFrame, boilerplate: BoilerplateSpans
) -> pa.Table:
    """Return the vectors of `members`, without their `boilerplate`.

    Vectors are cached for each large batch file, so a late article invalidates a file's vectors
    only if its boilerplate spans change.
    """

    def compute_vectors(batch_members: pd.DataFrame) -> StageResult:
        articles = mask_boilerplate(batches.read_articles(batch_members), boilerplate)
        return StageResult(compute_article_vectors(articles))

    file_columns = ["date", "stored_in_batch"]
    is_large = members.groupby(file_columns)["version"].transform("size") >= MIN_CACHED_ARTICLES
    tables = [compute_vectors(members[~is_large]).table]
    for _, batch_members in members[is_large].groupby(file_columns):
        versions = sorted(batch_members["version"])
        key = compute_digest(GROUP_VERSION, versions, select_boilerplate(boilerplate, versions))
        reference = cache.get_or_compute("vectors", key, partial(compute_vectors, batch_members))
        tables.append(cache.read_result(reference).table)
    return pa.concat_tables(tables)


def compute_article_vectors(articles: pa.Table) -> pa.Table:
    def iter_texts() -> Iterator[tuple[str, str]]:
        for record_batch in articles.to_batches(1000):
            for article in record_batch.to_pylist():
                # Non-English words all get a high IDF, which would make such articles similar.
                yield ("", "") if article["skipped_reason"] else get_title_and_text(article)

    vectors = TopicProfiles(
        build_term_vectors(map("\n".join, iter_texts())), build_entity_vectors(iter_texts())
    )
    metadata = articles.select(ARTICLE_VECTORS.names[: -len(VECTOR_COLUMNS)])
    return pa.table([*metadata.columns, *to_vector_columns(vectors)], schema=ARTICLE_VECTORS)


def to_vector_columns(profiles: TopicProfiles) -> list[pa.Array]:
    return [
        pa.ListArray.from_arrays(matrix.indptr, values)
        for matrix in profiles
        for values in (matrix.indices, matrix.data)
    ]


def to_sparse_matrices(table: pa.Table) -> TopicProfiles:
    terms, term_weights, entities, entity_weights = (
        table[name].to_numpy() for name, _ in VECTOR_COLUMNS
    )
    return TopicProfiles(
        build_sparse_matrix(list(zip(terms, term_weights, strict=True))),
        build_sparse_matrix(list(zip(entities, entity_weights, strict=True))),
    )


def get_title_and_text(article: ArticleRow) -> tuple[str, str]:
    title = strip_outlet_suffix(article["title"] or "", article["source"], article["url"])
    # Only the start of a text is encoded, and masked boilerplate is excluded from that length.
    return title, article["text"].lstrip("\n")
