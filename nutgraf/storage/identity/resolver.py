"""Assign incoming records to articles, and order the versions of each article.

The result is written to the columns that `select_current_versions` sorts by, so that readers need
no similarity test. A stored record is amended by appending a record with the same `place`.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from nutgraf.config import compute_digest
from nutgraf.storage.identity.candidates import CandidateIndex
from nutgraf.storage.identity.index import RecordIndex
from nutgraf.storage.identity.signatures import (
    TextKind,
    compute_id_digest,
    compute_short_digest,
    is_failed_download,
    is_same_article,
    is_teaser,
    list_link_digests,
    select_full_story,
)
from nutgraf.storage.identity.version_records import VersionRecord
from nutgraf.storage.records import Article


@dataclass(eq=False, slots=True)
class _Lineage:
    """The versions of one article."""

    key: str | None  # None until `finalize_records` if the article is new
    first_date: date | None
    records: dict[VersionRecord, None] = field(default_factory=dict)  # an ordered set
    rank_by_content: dict[int, int] = field(default_factory=dict)
    newest: VersionRecord | None = None
    min_rank: int = 0

    def add_record(self, record: VersionRecord) -> None:
        self.records[record] = None
        self.rank_by_content.setdefault(record.signature.content_digest, record.rank)
        self.min_rank = min(self.min_rank, record.rank)
        if self.newest is None or record.precedence >= self.newest.precedence:
            self.newest = record

    def remove_record(self, record: VersionRecord) -> None:
        del self.records[record]
        if self.newest is record:
            self.newest = max(
                self.records, key=lambda other_record: other_record.precedence, default=None
            )


class Resolver:
    """Resolves the records of one commit against the `stored_records` that they may relate to."""

    def __init__(self, stored_records: Iterable[VersionRecord] = ()) -> None:
        self.correction_count = 0
        self._candidates = CandidateIndex()
        self._lineages: dict[VersionRecord, _Lineage] = {}  # excludes superseded records
        self._records_by_version = defaultdict[str, list[VersionRecord]](list)
        self._records_by_origin: dict[int, VersionRecord] = {}  # by row id and by raw digest
        self._used_record_ids: set[int | None] = set()
        self._changed_records: dict[VersionRecord, None] = {}
        self._changed_lineages: dict[_Lineage, None] = {}
        self._lineages_by_key: dict[str, _Lineage] = {}
        for record in stored_records:
            lineage = _Lineage(record.key, record.date)
            self._register_record(record, self._lineages_by_key.setdefault(record.key, lineage))

    @classmethod
    def load(cls, index: RecordIndex, articles: Collection[Article]) -> "Resolver":
        digests = {
            digest
            for article in articles
            for digest in (
                *list_link_digests(article.article_id, article.url),
                article.row_id,
                article.raw_digest,
            )
            if digest is not None
        }
        keys, dates = {article.key for article in articles}, {article.date for article in articles}
        return cls(index.find_records(digests, keys, dates))

    def add_articles(
        self, articles: Sequence[Article], batch_number: int = 0, default_date: date | None = None
    ) -> None:
        """Add `articles` in order. A new, undated article is assigned to `default_date`."""
        incoming_pairs = {(article.version, article.topic_id) for article in articles}
        other_articles = []
        # Replace earlier parses first, because another file may have a copy of the same record.
        for article in articles:
            previous_parse = self.find_previous_parse(
                article.row_id, article.raw_digest, excluded_pairs=incoming_pairs
            )
            if previous_parse:
                record = VersionRecord.from_article(article, batch_number)
                self.add_record(record, default_date, previous_parse)
            else:
                other_articles.append(article)
        for article in other_articles:
            if not self.find_record(article.version, article.topic_id):
                record = VersionRecord.from_article(article, batch_number)
                previous_parse = self._find_migrated_parse(record)
                if (
                    previous_parse
                    and (previous_parse.version, previous_parse.topic_id) in incoming_pairs
                ):
                    previous_parse = None
                self.add_record(record, default_date, previous_parse)

    def add_record(
        self,
        record: VersionRecord,
        default_date: date | None = None,
        previous_parse: VersionRecord | None = None,
    ) -> None:
        """Add `record`, which replaces `previous_parse` of the same source row if that is given."""
        if previous_parse:
            record.place, record.rank = previous_parse.place, previous_parse.rank
            record.date = record.date or previous_parse.date
            record.updated = record.updated or previous_parse.updated
        else:
            record.place = self._allocate_record_id(record)
        siblings = self._list_version_records(record.version)
        lineage = self._lineages[siblings[0]] if siblings else self._merge_lineages(record)
        lineage.first_date = lineage.first_date or record.date or default_date
        record.date = record.date or lineage.first_date
        if siblings:
            record.updated, record.signature = siblings[0].updated, siblings[0].signature
            if not previous_parse:
                record.rank, record.row = siblings[0].rank, siblings[0].row
        else:
            is_new_content = record.signature.content_digest not in lineage.rank_by_content
            self.correction_count += is_new_content and bool(lineage.records or previous_parse)
            if not previous_parse:
                self._break_tie(record, lineage)
        if same_versions := self._records_by_version.get(record.version):
            record.date = same_versions[0].date
            record.stored_in_batch = same_versions[0].stored_in_batch
        if previous_parse:
            previous_lineage = self._lineages.pop(previous_parse)
            previous_lineage.remove_record(previous_parse)
            self._changed_lineages[previous_lineage] = None
        self._register_record(record, lineage)
        self._changed_records[record] = self._changed_lineages[lineage] = None

    def find_record(self, version: str, topic_id: str | None) -> VersionRecord | None:
        records = self._list_version_records(version)
        return next((record for record in records if record.topic_id == topic_id), None)

    def find_previous_parse(
        self, *origins: int | None, excluded_pairs: Container[tuple[str, str | None]] = ()
    ) -> VersionRecord | None:
        """Return a record whose row id or raw digest is in `origins`.

        `excluded_pairs` has the (version, topic id) pairs that the input still yields.
        """
        for origin in origins:
            record = None if origin is None else self._records_by_origin.get(origin)
            if (
                record
                and record in self._lineages
                and (record.version, record.topic_id) not in excluded_pairs
            ):
                return record
        return None

    def has_article(self, article: Article) -> bool:
        """Return whether any version or earlier parse of `article` is known."""
        return bool(
            self.find_previous_parse(article.row_id, article.raw_digest)
            or self._find_lineages(VersionRecord.from_article(article, 0))
        )

    def set_row_id(self, record: VersionRecord, row_id: int) -> None:
        if record.row_id != row_id:
            record.row_id, self._records_by_origin[row_id] = row_id, record
            self._changed_records[record] = None

    def finalize_records(self) -> list[VersionRecord]:
        """Return the new and the amended records, in the order in which to append them."""
        lineages = [lineage for lineage in self._changed_lineages if lineage.records]
        self._assign_keys(lineage for lineage in lineages if lineage.key is None)
        for lineage in lineages:
            assert lineage.key is not None
            original_values = [
                (record.key, record.has_text, record.rank) for record in lineage.records
            ]
            if len(lineage.records) > 1 or not original_values[0][1]:
                _flag_teasers(lineage.records)
                _rank_by_publication_time(lineage.records)
            for record, previous_values in zip(lineage.records, original_values, strict=True):
                record.key = lineage.key
                if (record.key, record.has_text, record.rank) != previous_values:
                    self._changed_records[record] = None
        # A superseded record is kept, because it locates its version, but precedes its successor.
        return sorted(self._changed_records, key=lambda record: record in self._lineages)

    def _register_record(self, record: VersionRecord, lineage: _Lineage) -> None:
        lineage.add_record(record)
        self._lineages[record] = lineage
        self._candidates.add_record(record)
        self._records_by_version[record.version].append(record)
        self._used_record_ids.add(record.place)
        for origin in (record.row_id, record.raw_digest):
            if origin is not None:
                self._records_by_origin[origin] = record

    def _list_version_records(self, version: str) -> list[VersionRecord]:
        records = self._records_by_version.get(version, ())
        return [record for record in records if record in self._lineages]

    def _allocate_record_id(self, record: VersionRecord) -> int:
        if record.row_id is not None and record.row_id not in self._used_record_ids:
            return record.row_id
        return compute_short_digest(record.version, record.topic_id, record.rank)

    def _find_migrated_parse(self, record: VersionRecord) -> VersionRecord | None:
        """Return the format 1 record of the same content, if its source file was modified."""
        signature = record.signature
        is_keyed_by_text = signature.id_digest == compute_id_digest(record.key)
        for other_record in self._candidates.find_candidates(signature):
            if (
                other_record.raw_digest is None
                and other_record in self._lineages
                and (other_record.topic_id, other_record.dates) == (record.topic_id, record.dates)
                and other_record.signature.id_digest == signature.id_digest
                and signature.source_digest in (None, other_record.signature.source_digest)
                and (
                    other_record.signature.content_digest == signature.content_digest
                    or (
                        is_keyed_by_text
                        and other_record.signature.title_sketch == signature.title_sketch
                    )
                )
            ):
                return other_record
        return None

    def _find_lineages(self, record: VersionRecord) -> list[_Lineage]:
        """Return the articles of which `record` is a version."""
        matches: dict[_Lineage, None] = {}
        weak_matches: dict[_Lineage, None] = {}
        for other_record in self._candidates.find_candidates(record.signature):
            lineage = self._lineages.get(other_record)
            if (
                lineage is None
                or lineage in matches
                or _is_copy_for_other_topic(record, other_record)
            ):
                continue
            if is_same_article(record.signature, other_record.signature):
                matches[lineage] = None
            elif is_failed_download(record.signature, other_record.signature):
                weak_matches[lineage] = None
        # A blank version must not connect two unrelated stories that share its id.
        if not record.has_text:
            return [*matches, *weak_matches][:1]
        blank_lineages = (
            lineage for lineage in weak_matches if lineage.newest and not lineage.newest.has_text
        )
        return [*(matches | dict.fromkeys(blank_lineages))]

    def _merge_lineages(self, record: VersionRecord) -> _Lineage:
        """Return the lineage of `record`, after merging all lineages that match `record`."""
        lineages = self._find_lineages(record) or [_Lineage(None, None)]
        target = max(lineages, key=lambda lineage: (bool(lineage.key), len(lineage.records)))
        for lineage in lineages:
            if lineage is not target:
                for other_record in lineage.records:
                    target.add_record(other_record)
                    self._lineages[other_record] = target
                lineage.records.clear()
        return target

    def _break_tie(self, record: VersionRecord, lineage: _Lineage) -> None:
        """Default `record.updated` to the newest version's, and rank repeated content lowest."""
        if (newest_record := lineage.newest) is None:
            return
        content_digest = record.signature.content_digest
        if record.updated is None:
            record.updated = newest_record.updated
            record.signature = record.signature._replace(
                published=newest_record.signature.published
            )
        if content_digest == newest_record.signature.content_digest:
            if record.precedence > newest_record.precedence:
                self._copy_topic_memberships(record, lineage)
        elif (first_rank := lineage.rank_by_content.get(content_digest)) is not None:
            is_same_file_other_topic = (
                first_rank == record.rank and record.topic_id != newest_record.topic_id
            )
            if not is_same_file_other_topic:
                record.rank = lineage.min_rank - 1

    def _copy_topic_memberships(self, record: VersionRecord, lineage: _Lineage) -> None:
        """Keep an article in its other topics when `record` changes only its metadata."""
        newest_record = lineage.newest
        if newest_record and record.topic_id not in (None, newest_record.topic_id):
            for other_record in self._list_version_records(newest_record.version):
                if other_record.topic_id not in (None, record.topic_id):
                    copy = replace(
                        record, topic_id=other_record.topic_id, row_id=None, raw_digest=None
                    )
                    copy.place = self._allocate_record_id(copy)
                    self._register_record(copy, lineage)
                    self._changed_records[copy] = None

    def _assign_keys(self, lineages: Iterable[_Lineage]) -> None:
        """Give each new article the key of its earliest version, regardless of input order."""

        def get_sort_key(record: VersionRecord) -> tuple[object, ...]:
            return record.dates, record.version

        earliest_records = [min(lineage.records, key=get_sort_key) for lineage in lineages]
        for record in sorted(earliest_records, key=get_sort_key):
            key, owner = record.key, self._lineages_by_key.get(record.key)
            if owner and owner.records:  # an unrelated story has the same id or URL
                key = compute_digest(key, record.version)
            self._lineages[record].key = key
            self._lineages_by_key[key] = self._lineages[record]


def _is_copy_for_other_topic(record: VersionRecord, other_record: VersionRecord) -> bool:
    """Return whether the input lists one URL in two topics, under different ids or sources."""
    first_signature, second_signature = record.signature, other_record.signature
    return (
        None not in (record.topic_id, other_record.topic_id)
        and record.topic_id != other_record.topic_id
        and (first_signature.id_digest, first_signature.source_digest)
        != (second_signature.id_digest, second_signature.source_digest)
    )


def _flag_teasers(records: Collection[VersionRecord]) -> None:
    """Clear `has_text` of the versions that must not replace the article's full story."""
    story = select_full_story([record.signature for record in records])
    for record in records:
        signature = record.signature
        record.has_text = signature.text_kind != TextKind.BLANK and not is_teaser(signature, story)


def _rank_by_publication_time(records: Collection[VersionRecord]) -> None:
    """Among the versions with the latest `updated`, rank the latest `published` highest."""
    newest_record = max(records, key=lambda record: record.precedence)
    tied_records = [
        record
        for record in records
        if (record.has_text, record.updated) == (newest_record.has_text, newest_record.updated)
    ]
    older_ranks = [record.rank for record in tied_records if record.dates < newest_record.dates]
    if older_ranks and (offset := max(older_ranks) - newest_record.rank + 1) > 0:
        for record in tied_records:
            if record.dates == newest_record.dates:
                record.rank += offset
