"""The persistent record of articles that were taken down. It contains hashes and no text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypedDict

from nutgraf.config import compute_digest
from nutgraf.skip_reasons import SkipReason
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.identity.signatures import (
    Signature,
    compute_content_digest,
    compute_short_digest,
    is_row_number,
    is_same_article,
    list_link_digests,
)
from nutgraf.storage.identity.urls import canonicalize_url, list_url_spellings
from nutgraf.storage.json_files import deserialize_json, serialize_json
from nutgraf.storage.layout import TAKEDOWNS_KEY
from nutgraf.storage.records import Article
from nutgraf.storage.rows import ArticleRow
from nutgraf.storage.takedown.markers import build_marker, format_marker, parse_marker
from nutgraf.storage.takedown.text_matching import (
    compute_prefix_checksums,
    extract_field_candidates,
    iter_shingle_checksums,
)

IDENTITY_COLUMNS = ("article_id", "url", "source", "published", "version")
TAKEDOWN_REASON = SkipReason.TAKEN_DOWN.format_message()


class ArticleIdentity(TypedDict):
    article_id: str
    url: str | None
    source: str | None
    published: str | None
    version: str


@dataclass(frozen=True)
class TakedownRegistry:
    started_count: int = 0
    completed_count: int = 0
    article_keys: frozenset[str] = frozenset()
    blocked_digests: frozenset[str] = frozenset()  # ids and URLs that are blocked for any source
    # The next two fields match an article in an unparsed record by id, URL or text prefix.
    identifier_digests: frozenset[str] = frozenset()
    prefix_checksums: frozenset[int] = frozenset()
    # `versions` and `markers` are absent in format 1.
    versions: frozenset[str] = frozenset()
    markers: frozenset[Signature] = frozenset()  # block the other versions of the same articles

    @classmethod
    def read(cls, blobs: BlobBackend) -> Self:
        return cls._from_bytes(blobs.read(TAKEDOWNS_KEY), blobs.url)

    @classmethod
    def update(cls, blobs: BlobBackend, update_function: Callable[[Self], Self]) -> Self:
        """Atomically apply `update_function` to the stored registry, then reread it."""
        blobs.update(
            TAKEDOWNS_KEY, lambda data: update_function(cls._from_bytes(data, blobs.url)).to_bytes()
        )
        return cls.read(blobs)

    @classmethod
    def _from_bytes(cls, data: bytes | None, store_url: str) -> Self:
        if data is None:
            return cls()
        document = deserialize_json(data, f"{store_url}/{TAKEDOWNS_KEY}")
        return cls(
            started_count=document["begun"],
            completed_count=document["done"],
            article_keys=frozenset(document["keys"]),
            blocked_digests=frozenset(document["names"]),
            identifier_digests=frozenset(document["labels"]),
            prefix_checksums=frozenset(document["openings"]),
            versions=frozenset(document.get("versions", ())),
            markers=frozenset(map(parse_marker, document.get("markers", ()))),
        )

    def to_bytes(self) -> bytes:
        optional_fields = {
            "versions": sorted(self.versions),
            "markers": sorted(map(format_marker, self.markers), key=str),
        }
        return serialize_json(
            {
                "begun": self.started_count,
                "done": self.completed_count,
                "keys": sorted(self.article_keys),
                "names": sorted(self.blocked_digests),
                "labels": sorted(self.identifier_digests),
                "openings": sorted(self.prefix_checksums),
                **{name: values for name, values in optional_fields.items() if values},
            }
        )

    @property
    def is_pending(self) -> bool:
        return self.completed_count < self.started_count

    def add_versions(self, articles: Iterable[ArticleRow]) -> Self:
        """Return a registry that also blocks `articles`, and their texts if they have no id."""
        versions, article_keys = set(self.versions), set(self.article_keys)
        identifiers, prefix_checksums = set[str](), set(self.prefix_checksums)
        for article in articles:
            versions.add(article["version"])
            if article["text"].strip():
                article_keys.add(compute_digest([article["text"]]))
            identifiers.update((article["article_id"], article["url"] or article["article_id"]))
            prefix_checksums.update(compute_prefix_checksums(article["text"]))
        return replace(
            self,
            versions=frozenset(versions),
            article_keys=frozenset(article_keys),
            identifier_digests=self.identifier_digests | set(map(compute_digest, identifiers)),
            prefix_checksums=frozenset(prefix_checksums),
        )

    def merge(self, other: Self) -> Self:
        """Return a registry that also blocks everything that `other` blocks."""
        return replace(
            self,
            article_keys=self.article_keys | other.article_keys,
            blocked_digests=self.blocked_digests | other.blocked_digests,
            identifier_digests=self.identifier_digests | other.identifier_digests,
            prefix_checksums=self.prefix_checksums | other.prefix_checksums,
            versions=self.versions | other.versions,
            markers=self.markers | other.markers,
        )

    def is_row_blocked(self, row: ArticleIdentity) -> bool:
        """Return whether `row` is blocked regardless of its title and text."""
        # If the input had no id, `article_id` is the article's URL or else its key.
        article_id, url = row["article_id"], row["url"]
        id_digest = compute_digest(article_id)
        return (
            row["version"] in self.versions
            or compute_dated_key(row) in self.article_keys
            or article_id in self.article_keys
            or id_digest in self.blocked_digests
            or (url is not None and compute_digest(canonicalize_url(url)) in self.blocked_digests)
            # Only format 1 registered the following digests.
            or compute_digest(row["source"], article_id) in self.article_keys
            or (article_id == url and id_digest in self.article_keys)
            or compute_digest(url) in self.blocked_digests
        )

    def is_row_candidate(self, row: ArticleIdentity) -> bool:
        """Return whether `is_content_blocked` may be true for `row`."""
        return bool(self._find_markers(row)) or self.is_row_blocked(row)

    def is_content_blocked(
        self, row: ArticleIdentity, title: str | None, text: str, *, is_feed_item: bool = False
    ) -> bool:
        """Return whether `row` is blocked, or is a version of an article that was taken down."""
        if markers := self._find_markers(row):
            source = None if is_feed_item else row["source"]
            signature = build_marker(
                row["article_id"], row["url"], source, title, text, row["published"]
            )
            if any(is_same_article(signature, marker) for marker in markers):
                return True
        return self.is_row_blocked(row)

    def is_stored_article_blocked(self, row: ArticleRow) -> bool:
        return self.is_content_blocked(row, row["title"], row["text"])

    def is_article_blocked(self, article: Article) -> bool:
        row = ArticleIdentity(
            article_id=article.article_id,
            url=article.url,
            source=article.source,
            published=article.published,
            version=article.version,
        )
        return (
            self.is_content_blocked(
                row, article.title, article.text, is_feed_item=article.is_feed_item
            )
            or self._is_renumbered_copy(article)
            or self._is_blocked_by_format_1(article)
        )

    def _is_renumbered_copy(self, article: Article) -> bool:
        """Match an exact copy that has no URL, and whose guid or row number has changed."""
        if article.url or not (article.is_feed_item or is_row_number(article.article_id)):
            return False
        content_digest = compute_content_digest(article.title, article.text)
        source_digests = self._source_digests_by_content.get(content_digest, set())
        if article.is_feed_item or not article.source:  # A feed's title can change.
            return bool(source_digests)
        return not source_digests.isdisjoint((None, compute_short_digest(article.source)))

    @cached_property
    def _source_digests_by_content(self) -> dict[int, set[int | None]]:
        source_digests: dict[int, set[int | None]] = {}
        for marker in self.markers:
            source_digests.setdefault(marker.content_digest, set()).add(marker.source_digest)
        return source_digests

    def _is_blocked_by_format_1(self, article: Article) -> bool:
        """Match `article` to a takedown without a marker, by verbatim digests and text prefix."""
        url_variants = list_url_spellings(article.url) if article.url else ()
        digests = set(map(compute_digest, url_variants))
        if not digests.isdisjoint(self.blocked_digests):
            return True
        if article.article_id == article.url:
            is_same_text = (
                "?" in article.url and compute_digest([article.text]) in self.article_keys
            )
            if is_same_text or not digests.isdisjoint(self.article_keys):
                return True
        if article.is_feed_item:
            digests.add(compute_digest(article.article_id))
        return not (
            digests.isdisjoint(self.identifier_digests)
            or self.prefix_checksums.isdisjoint(compute_prefix_checksums(article.text))
        )

    def _find_markers(self, row: ArticleIdentity) -> list[Signature]:
        digests = list_link_digests(row["article_id"], row["url"]) if self.markers else ()
        return [marker for digest in digests for marker in self._markers_by_link.get(digest, ())]

    @cached_property
    def _markers_by_link(self) -> dict[int, list[Signature]]:
        markers_by_link: dict[int, list[Signature]] = {}
        for marker in self.markers:
            for digest in marker.link_digests:
                markers_by_link.setdefault(digest, []).append(marker)
        return markers_by_link

    def is_mentioned_in(self, record: str) -> bool:
        """Return whether a raw `record` has a registered article's id, URL or text prefix."""
        field_digests = map(compute_digest, extract_field_candidates(record))
        return not (
            self.identifier_digests.isdisjoint(field_digests)
            and self.prefix_checksums.isdisjoint(iter_shingle_checksums(record))
        )


def compute_dated_key(row: ArticleIdentity) -> str:
    """Return a digest of the source, the id and the day. Another day's story may reuse the id."""
    return compute_digest(row["source"], row["article_id"], (row["published"] or "")[:10])
