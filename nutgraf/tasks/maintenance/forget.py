"""Find the articles that match a list of ids or URLs, and erase them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date

from nutgraf.config import compute_digest
from nutgraf.errors import InputError
from nutgraf.sources.text.markup import convert_field
from nutgraf.storage.backends.scratch import delete_abandoned_scratch_directories
from nutgraf.storage.batches import Batches
from nutgraf.storage.identity.signatures import is_row_number
from nutgraf.storage.identity.urls import canonicalize_url, extract_ignored_components
from nutgraf.storage.layout import REJECTS_DIRECTORY
from nutgraf.storage.parquet import deserialize_table
from nutgraf.storage.rows import ArticleRow
from nutgraf.storage.store import Store
from nutgraf.storage.takedown.erasure import (
    WITHDRAWN_DIGEST,
    complete_takedowns,
    find_articles,
    find_blocked_articles,
)
from nutgraf.storage.takedown.markers import build_marker
from nutgraf.storage.takedown.registry import ArticleIdentity, TakedownRegistry, compute_dated_key
from nutgraf.storage.takedown.text_matching import extract_field_candidates
from nutgraf.tasks.editions.history import History
from nutgraf.tasks.migration import migrate_store

_MAX_LISTED_ARTICLES = 20


@dataclass(frozen=True)
class TakedownTargets:
    """The data that the requested `identifiers` resolve to."""

    versions: list[ArticleRow]
    rejected_identifiers: list[str]  # present only in rejected records
    erased_identifiers: list[str]  # erased by an earlier takedown
    registry: TakedownRegistry  # the entries to add to the store's registry


def find_takedown_targets(
    store: Store, identifiers: Collection[str], source: str | None = None
) -> TakedownTargets:
    """Find all versions of the articles whose id, URL or version is in `identifiers`.

    Nothing is written. Raise InputError if an identifier is unknown or ambiguous.
    """
    identifiers = {identifier.strip() for identifier in identifiers}

    requested_urls = set(map(canonicalize_url, identifiers))

    def is_requested(row: ArticleIdentity) -> bool:
        matches_id = row["article_id"] in identifiers and source in (None, row["source"] or "")
        return matches_id or _get_url(row) in requested_urls or row["version"] in identifiers

    articles = _find_rows(store, is_requested) if identifiers else []
    siblings = _find_sibling_rows(articles, identifiers)
    articles = [row for row in articles if row not in siblings]
    versions = [row["version"] for row in articles]
    keys_by_version = Batches(store).find_article_keys(versions) if versions else {}
    urls = requested_urls & set(map(_get_url, articles))
    unmatched_identifiers = {value for value in identifiers if canonicalize_url(value) not in urls}
    for article_id in sorted(unmatched_identifiers):
        rows = [row for row in articles if row["article_id"] == article_id]
        _validate_unique_article(article_id, rows, keys_by_version)
    unmatched_identifiers -= {
        value for row in articles for value in (row["article_id"], row["version"])
    }
    erased_identifiers = {
        identifier
        for identifier in unmatched_identifiers
        if compute_digest(identifier) in store.takedowns.identifier_digests
    }
    rejected_identifiers = (
        _find_rejected_identifiers(store, unmatched_identifiers - erased_identifiers)
        if source is None
        else set()
    )
    if unknown_identifiers := unmatched_identifiers - erased_identifiers - rejected_identifiers:
        source_clause = "" if source is None else f" and the source {source!r}"
        raise InputError(
            f"No article in {store.url} has the id or URL {_format_values(unknown_identifiers)}"
            f"{source_clause}. Nothing was erased. "
            "`nutgraf show --format jsonl` lists the stored ids and URLs."
        )
    blocked_urls = urls.difference(map(_get_url, siblings))
    registry = TakedownRegistry(
        blocked_digests=frozenset(map(compute_digest, blocked_urls | rejected_identifiers)),
        identifier_digests=frozenset(map(compute_digest, identifiers)),
    )
    if articles:
        if other_versions := keys_by_version.keys() - versions:
            articles += _find_rows(store, lambda row: row["version"] in other_versions)
        registry = registry.merge(_build_registry(store, articles))
        # Search again, because copies of the articles may match only by their text or URL.
        articles = [row for _, rows in find_blocked_articles(store.blobs, registry) for row in rows]
    rows_by_version = {row["version"]: row for row in articles}
    return TakedownTargets(
        list(rows_by_version.values()),
        sorted(rejected_identifiers),
        sorted(erased_identifiers),
        registry,
    )


def erase_targets(store: Store, targets: TakedownTargets) -> None:
    """Register and erase `targets`. Registration blocks any run from storing or publishing them."""
    migrate_store(store)
    blobs = store.blobs.unfenced
    TakedownRegistry.update(
        blobs,
        lambda registry: replace(
            registry.merge(targets.registry), started_count=registry.started_count + 1
        ),
    )
    complete_takedowns(blobs)
    delete_abandoned_scratch_directories()


def list_redacted_dates(history: History) -> list[date]:
    """Return the dates of the editions that were redacted and have not been republished."""
    days = sorted(history.dates)
    return [
        day
        for day, provenance in zip(days, history.read_provenances(days), strict=True)
        if provenance and provenance.articles_digest == WITHDRAWN_DIGEST
    ]


def _find_sibling_rows(rows: list[ArticleRow], identifiers: set[str]) -> list[ArticleRow]:
    """Return the `rows` that differ from a requested URL only in an ignored URL component.

    If "/live#post-1" is requested and stored, "/live#post-2" is such a row. It is still erased if
    it is a version of a requested article.
    """
    components_by_url = defaultdict[str | None, list[set[tuple[str, str]]]](list)
    for identifier in identifiers:
        components = extract_ignored_components(identifier)
        components_by_url[canonicalize_url(identifier)].append(components)
    stored_components = [
        (row, _get_url(row), extract_ignored_components(row["url"] or "")) for row in rows
    ]
    exactly_matched_urls = {
        url for _, url, components in stored_components if components in components_by_url[url]
    }
    return [
        row
        for row, url, components in stored_components
        if url in exactly_matched_urls
        and identifiers.isdisjoint((row["article_id"], row["version"]))
        and all(
            any(dict(components).get(name, value) != value for name, value in requested_components)
            for requested_components in components_by_url[url]
        )
    ]


def _build_registry(store: Store, articles: list[ArticleRow]) -> TakedownRegistry:
    """Block `articles` and similar versions, and ids and URLs not shared with unrelated rows."""
    markers = frozenset(
        build_marker(
            row["article_id"],
            row["url"],
            row["source"],
            row["title"] and convert_field(row["title"]),
            convert_field(row["text"]),  # Format 1 stored HTML fields unconverted.
            row["published"],
        )
        for row in articles
    )
    registry = TakedownRegistry(markers=markers).add_versions(articles)
    unrelated_rows = [
        row
        for row in _find_rows(store, registry.is_row_candidate)
        if not registry.is_stored_article_blocked(row)
    ]
    urls = set(map(_get_url, articles)) - {None, *map(_get_url, unrelated_rows)}
    dated_keys = {
        compute_dated_key(row)
        for row in articles
        if row["published"] and not is_row_number(row["article_id"])
    }
    return replace(
        registry,
        article_keys=registry.article_keys
        | dated_keys - set(map(compute_dated_key, unrelated_rows)),
        blocked_digests=frozenset(map(compute_digest, urls)),
    )


def _validate_unique_article(
    article_id: str, rows: list[ArticleRow], keys_by_version: Mapping[str, str]
) -> None:
    rows_by_key = {
        keys_by_version[row["version"]]: row for row in rows if row["version"] in keys_by_version
    }
    if len(rows_by_key) < 2:
        return
    if len(sources := {row["source"] or "" for row in rows_by_key.values()}) > 1:
        raise InputError(
            f"Several sources have an article {article_id!r}: {_format_values(sources)}. "
            "Nothing was erased. Add --source NAME, or pass the article's URL."
        )
    choices = [
        f"  {row['version']}  {row['published'] or ''}  {(row['title'] or row['text'])[:60]!r}"
        for row in list(rows_by_key.values())[-_MAX_LISTED_ARTICLES:]
    ]
    raise InputError(
        f"{len(rows_by_key)} unrelated articles have the id {article_id!r}. Nothing was erased. "
        "Pass the article's URL or version, such as:\n" + "\n".join(choices)
    )


def _find_rows(store: Store, predicate: Callable[[ArticleIdentity], bool]) -> list[ArticleRow]:
    return [row for _, rows in find_articles(store.blobs, predicate) for row in rows]


def _get_url(row: ArticleIdentity) -> str | None:
    return row["url"] and canonicalize_url(row["url"])


def _find_rejected_identifiers(store: Store, identifiers: set[str]) -> set[str]:
    matches = set[str]()
    for key in store.blobs.list_keys(REJECTS_DIRECTORY) if identifiers else ():
        rejects = deserialize_table(store.blobs.read(key) or b"", f"{store.url}/{key}").table
        for record in rejects["record"].to_pylist():
            matches |= identifiers & extract_field_candidates(record)
    return matches


def _format_values(values: set[str]) -> str:
    return ", ".join(map(repr, sorted(values)))
