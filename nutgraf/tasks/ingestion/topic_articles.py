"""Build the pipeline's input table directly from records, without a store."""

import logging
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.config import Settings
from nutgraf.models.text.language import NOT_ENGLISH
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.storage.identity.resolver import Resolver
from nutgraf.storage.identity.version_records import build_record_table
from nutgraf.storage.records import Article, Reject
from nutgraf.storage.schemas import ARTICLES
from nutgraf.storage.versions import build_table_from_attributes, select_current_versions
from nutgraf.tasks.editions.boilerplate import find_boilerplate_spans
from nutgraf.tasks.editions.group import assign_stable_topic_ids, fill_topic_ids, group_articles
from nutgraf.tasks.editions.vectors import compute_article_vectors
from nutgraf.tasks.ingestion.ranks import RankCounter
from nutgraf.tasks.ingestion.validation import (
    IngestionCounts,
    flag_non_english,
    validate_column_overrides,
    warn_about_topic_column,
)
from nutgraf.tasks.topic_table import join_topic_articles, mask_boilerplate

log = logging.getLogger(__name__)


def build_topic_articles(
    records: Iterable[Article | Reject],
    options: InputOptions = DEFAULT_INPUT_OPTIONS,
    grouping_settings: Settings | None = None,
) -> pa.Table:
    """Return the current article versions in `records` as a `TOPIC_ARTICLES` table.

    Articles without a `topic_id` are grouped by event, or assigned to the topic "all" if
    `grouping_settings` is None. Repeated boilerplate is masked.
    """
    articles = _collect_articles(records, options)
    resolver = Resolver()
    resolver.add_articles(articles)
    members = select_current_versions(build_record_table(resolver.finalize_records()))
    unique_versions = {article.version: article for article in articles}.values()
    if superseded_count := len(unique_versions) - members["version"].nunique():
        log.warning(
            "Skipped articles superseded by another version of the same article: %d.",
            superseded_count,
        )
    article_table = build_table_from_attributes(unique_versions, ARTICLES)
    article_table = article_table.filter(
        pc.field("version").isin(pa.array(members["version"], pa.string()))
    )
    article_table = mask_boilerplate(article_table, find_boilerplate_spans(article_table))
    if grouping_settings is None:
        return join_topic_articles(members.fillna({"topic_id": "all"}), article_table)
    unassigned_members = members[members["topic_id"].isna()]
    unassigned_articles = article_table.filter(
        pc.field("version").isin(pa.array(unassigned_members["version"], pa.string()))
    )
    vectors = compute_article_vectors(unassigned_articles)
    groups = group_articles(grouping_settings, unassigned_members, vectors)
    assignments = assign_stable_topic_ids(groups, [], set(members["topic_id"].dropna()))
    return join_topic_articles(fill_topic_ids(members, assignments), article_table)


def _collect_articles(records: Iterable[Article | Reject], options: InputOptions) -> list[Article]:
    """Return the articles in `records`, and log the rejected and non-English counts."""
    counts, ranks, articles = IngestionCounts(), RankCounter(), []
    for record in map(flag_non_english, records):
        counts.add_record(record)
        if isinstance(record, Article):
            articles.append(ranks.assign_rank(record))
    counts.require_articles()
    column_mappings = {article.columns for article in articles}
    validate_column_overrides(column_mappings, options)
    warn_about_topic_column(column_mappings, options)
    if counts.rejected:
        log.warning("Rejected %d of %d records:", counts.rejected, counts.read)
        log.warning("%s", "\n".join(counts.sample_rejects))
    if counts.not_english:
        log.warning("Skipped articles that are %s: %d.", NOT_ENGLISH, counts.not_english)
    return articles
