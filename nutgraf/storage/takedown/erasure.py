"""Erase the registered articles and all data derived from them.

Every step is idempotent, and the articles are erased last because their text is needed to find
quotations. After a crash, the next process therefore restarts the erasure from the beginning.
"""

import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import assert_never

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.storage import layout
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.json_files import deserialize_json, serialize_json
from nutgraf.storage.layout import ErasurePolicy
from nutgraf.storage.parquet import (
    deserialize_table,
    read_columns,
    serialize_table,
    try_deserialize_table,
)
from nutgraf.storage.publications import serialize_edition, sync_publications
from nutgraf.storage.rows import ArticleReference, ArticleRow, SummaryRow
from nutgraf.storage.schemas import REJECTS, SUMMARIES
from nutgraf.storage.takedown.registry import (
    IDENTITY_COLUMNS,
    TAKEDOWN_REASON,
    ArticleIdentity,
    TakedownRegistry,
)
from nutgraf.storage.takedown.text_matching import QuotationMatcher

WITHDRAWN_DIGEST = "withdrawn"
"""Replaces `articles_digest` in a redacted edition, which marks the edition as stale."""

_DELETION_POLICIES = (ErasurePolicy.DELETE_ALL, ErasurePolicy.DELETE_AFFECTED_MONTHS)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
logger = logging.getLogger(__name__)


def find_articles(
    blobs: BlobBackend, predicate: Callable[[ArticleIdentity], bool]
) -> Iterator[tuple[str, list[ArticleRow]]]:
    """Yield the key and the matching rows of each article file in which `predicate` matches."""
    # List `pending` first, so that a file is not missed if a concurrent run moves it.
    for directory in (layout.PENDING_DIRECTORY, layout.ARTICLES_DIRECTORY):
        for key in blobs.list_keys(directory):
            if _get_erasure_policy(key) is not ErasurePolicy.DROP_ARTICLES:
                continue
            url = f"{blobs.url}/{key}"
            reader = partial(read_columns, columns=IDENTITY_COLUMNS, url=url)
            table = blobs.read_parts(key, reader)
            if table and any(map(predicate, table.to_pylist())) and (data := blobs.read(key)):
                rows = deserialize_table(data, url).table.to_pylist()
                yield key, [row for row in rows if predicate(row)]


def find_blocked_articles(
    blobs: BlobBackend, registry: TakedownRegistry
) -> Iterator[tuple[str, list[ArticleRow]]]:
    """Yield the key and the blocked rows of each article file that has any."""
    for key, rows in find_articles(blobs, registry.is_row_candidate):
        if blocked_rows := list(filter(registry.is_stored_article_blocked, rows)):
            yield key, blocked_rows


def complete_takedowns(blobs: BlobBackend) -> TakedownRegistry:
    """Erase until no takedown is pending, and return the final registry."""
    while (registry := TakedownRegistry.read(blobs)).is_pending:
        _run_erasure_pass(blobs, registry)
    return registry


def _run_erasure_pass(blobs: BlobBackend, registry: TakedownRegistry) -> None:
    articles_by_key = dict(find_blocked_articles(blobs, registry))
    articles = [row for rows in articles_by_key.values() for row in rows]
    updated_registry = TakedownRegistry.update(
        blobs, lambda latest_registry: latest_registry.add_versions(articles)
    )
    eraser = Eraser(blobs, updated_registry, QuotationMatcher(articles))
    # A pending file has no date in its key, but is never indexed before it is moved.
    affected_dates = filter(None, map(layout.parse_partition_date, articles_by_key))
    affected_months = {day.replace(day=1) for day in affected_dates}
    for key in _iter_derived_keys(blobs):
        policy = _get_erasure_policy(key)
        if policy is ErasurePolicy.DELETE_AFFECTED_MONTHS:
            partition = layout.parse_search_key(key)
            if partition and partition[0] not in affected_months:
                continue
        if (
            policy in _DELETION_POLICIES
            and TakedownRegistry.read(blobs).completed_count >= registry.started_count
        ):
            return  # another process completed the takedown, so a later run wrote these files
        eraser.erase_from_file(key)
    for key in articles_by_key:
        eraser.erase_from_file(key)
    sync_publications(blobs)
    # If the registry grew during this pass, more articles may match and another pass is needed.
    if (
        updated_registry.versions == registry.versions
        and updated_registry.started_count == registry.started_count
    ):
        TakedownRegistry.update(
            blobs,
            lambda latest_registry: replace(
                latest_registry,
                completed_count=max(latest_registry.completed_count, registry.started_count),
            ),
        )


def _iter_derived_keys(blobs: BlobBackend) -> Iterator[str]:
    """Yield, in erasure order, the keys other than article files that may contain article data."""
    excluded_policies = (ErasurePolicy.KEEP, ErasurePolicy.DROP_ARTICLES)
    for entry in sorted(layout.ENTRIES, key=lambda entry: entry.erasure):
        if entry.erasure not in excluded_policies:
            keys = blobs.list_keys(entry.name) if entry.is_directory else [entry.name]
            yield from (key for key in keys if _get_erasure_policy(key) not in excluded_policies)


def _get_erasure_policy(key: str) -> ErasurePolicy:
    """Return the policy for `key`. Files that Nutgraf does not recognize are kept."""
    entry = layout.ENTRIES_BY_NAME.get(layout.get_entry_name(key))
    if entry and entry.erasure is ErasurePolicy.USE_DESTINATION_POLICY:
        destination = layout.ENTRIES_BY_NAME.get(layout.parse_pending_destination(key))
        return destination.erasure if destination else ErasurePolicy.KEEP
    if entry and (entry.erasure in _DELETION_POLICIES or key.endswith((".parquet", ".json"))):
        return entry.erasure
    return ErasurePolicy.KEEP


class Eraser:
    def __init__(
        self, blobs: BlobBackend, registry: TakedownRegistry, matcher: QuotationMatcher
    ) -> None:
        self._blobs, self._registry, self._matcher = blobs, registry, matcher

    def erase_from_file(self, key: str) -> None:
        """Remove the registered articles' data from `key`, according to its erasure policy."""
        match policy := _get_erasure_policy(key):
            case ErasurePolicy.KEEP | ErasurePolicy.USE_DESTINATION_POLICY:
                pass
            case ErasurePolicy.DELETE_ALL | ErasurePolicy.DELETE_AFFECTED_MONTHS:
                self._blobs.delete(key)
            case ErasurePolicy.REDACT_TOPICS | ErasurePolicy.DELETE_IF_AFFECTED:
                self._erase_from_summaries(key, policy)
            case ErasurePolicy.REDACT_STRINGS:
                self._rewrite_file(key, self._redact_strings)
            case ErasurePolicy.DROP_VERSION_RECORDS:
                self._rewrite_file(key, self._drop_version_records)
            case ErasurePolicy.REDACT_REJECTS:
                self._rewrite_file(key, self._redact_rejects)
            case ErasurePolicy.DROP_ARTICLES:
                self._rewrite_file(key, self._drop_articles)
            case _:
                assert_never(policy)

    def _rewrite_file(self, key: str, transform: Callable[[bytes, str], bytes | None]) -> None:
        url = f"{self._blobs.url}/{key}"
        self._blobs.update(key, lambda data: data and transform(data, url))

    def _erase_from_summaries(self, key: str, policy: ErasurePolicy) -> None:
        if not (data := self._blobs.read(key)):
            return
        if (stored_table := try_deserialize_table(data)) is None:
            url = f"{self._blobs.url}/{key}"
            logger.warning("Deleted %s: it is damaged, so its text cannot be checked.", url)
            self._blobs.delete(key)
        elif self._has_blocked_article(stored_table.table):
            if policy is ErasurePolicy.DELETE_IF_AFFECTED:
                self._blobs.delete(key)
            else:
                self._rewrite_file(key, self._redact_topics)

    def _has_blocked_article(self, summaries: pa.Table) -> bool:
        articles = pc.list_flatten(summaries["articles"]).to_pylist()
        return any(map(self._registry.is_row_blocked, articles))

    def _redact_topics(self, data: bytes, url: str) -> bytes:
        """Clear the text of the affected topics, and drop topics that have no article left."""
        previous_table = deserialize_table(data, url)
        rows: list[SummaryRow] = []
        for row in previous_table.table.to_pylist():
            remaining_articles = [
                article for article in row["articles"] if not self._registry.is_row_blocked(article)
            ]
            if remaining_articles:
                row["rank"] = len(rows) + 1
                is_affected = len(remaining_articles) < len(row["articles"])
                rows.append(_build_redacted_row(row, remaining_articles) if is_affected else row)
        provenance = previous_table.footer_metadata["provenance"] | {
            "articles_digest": WITHDRAWN_DIGEST
        }
        return serialize_edition(previous_table, pa.Table.from_pylist(rows, SUMMARIES), provenance)

    def _redact_rejects(self, data: bytes, url: str) -> bytes | None:
        rows = deserialize_table(data, url).table.to_pylist()
        redacted_rows = [
            row | {"reason": TAKEDOWN_REASON, "record": ""}
            if self._has_article_data(f"{row['reason']}\t{row['record']}")
            else row
            for row in rows
        ]
        if redacted_rows == rows:
            return None
        return serialize_table(pa.Table.from_pylist(redacted_rows, REJECTS))

    def _redact_strings(self, data: bytes, url: str) -> bytes | None:
        def redact_match(match: re.Match[str]) -> str:
            return json.dumps(TAKEDOWN_REASON) if self._matcher.has_match(match[0]) else match[0]

        document = json.dumps(deserialize_json(data, url))
        redacted_document = _JSON_STRING.sub(redact_match, document)
        return (
            None if redacted_document == document else serialize_json(json.loads(redacted_document))
        )

    def _drop_version_records(self, data: bytes, url: str) -> bytes | None:
        table, metadata = deserialize_table(data, url)
        blocked_versions = pa.array(self._registry.versions, pa.string())
        remaining_rows = table.filter(~pc.field("version").isin(blocked_versions))
        return (
            None if len(remaining_rows) == len(table) else serialize_table(remaining_rows, metadata)
        )

    def _drop_articles(self, data: bytes, url: str) -> bytes | None:
        """Drop the blocked rows. An emptied file is kept, because its batch references it."""
        table = deserialize_table(data, url).table
        keep_mask = [not self._registry.is_stored_article_blocked(row) for row in table.to_pylist()]
        return None if all(keep_mask) else serialize_table(table.filter(keep_mask))

    def _has_article_data(self, record: str) -> bool:
        return self._matcher.has_match(record) or self._registry.is_mentioned_in(record)


def _build_redacted_row(row: SummaryRow, remaining_articles: list[ArticleReference]) -> SummaryRow:
    """Keep only the ids and the remaining articles, from which the topic is summarized again."""
    return SummaryRow(
        topic_id=row["topic_id"],
        thread_id=row["thread_id"],
        rank=row["rank"],
        article_count=len(remaining_articles),
        headline=row["topic_id"],
        summary=None,
        whats_new=None,
        sentences=[],
        whats_new_sentences=None,
        articles=remaining_articles,
        method=row["method"],
        settings_digest=row["settings_digest"],
        query=row["query"],
        skipped_reason=TAKEDOWN_REASON,
        language=None,
        section=None,
        disputes=None,
        timeline=None,
    )
