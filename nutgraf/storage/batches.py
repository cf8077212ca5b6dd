"""The stored articles, committed in numbered batches.

A commit writes its files under `pending/`, creates its version records under the next free batch
number, and then moves the files to their final keys. A crash or a write conflict therefore never
exposes an article twice, and the next process to open the store completes an interrupted move.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nutgraf.errors import StoreError
from nutgraf.storage import layout
from nutgraf.storage.batch_log import BatchLog, read_committed_table
from nutgraf.storage.checkpoints import FileCheckpoint, TailDigest
from nutgraf.storage.identity.index import RecordIndex
from nutgraf.storage.identity.resolver import Resolver
from nutgraf.storage.identity.signatures import compute_id_digest, compute_short_digest
from nutgraf.storage.identity.version_records import build_record_table
from nutgraf.storage.parquet import StoredTable, serialize_table
from nutgraf.storage.records import Article, Reject
from nutgraf.storage.schemas import ARTICLES, REJECTS, widen_table
from nutgraf.storage.store import Store
from nutgraf.storage.versions import (
    DigestIndex,
    build_table_from_attributes,
    pack_digests,
    select_current_versions,
)

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
REJECT_DIGESTS_KEY = "rejects"
"""The footer key of a batch's reject digests. A batch of format 1 does not have it."""


class CommitCounts(NamedTuple):
    version_count: int
    correction_count: int  # new versions that change the title or text of a stored article


class _CommitPlan(NamedTuple):
    new_articles_by_date: dict[date, list[Article]]
    version_records: pa.Table
    counts: CommitCounts


@dataclass
class _FooterState:
    """The footers of batches 1 to `last_batch`, merged."""

    last_batch: int = 0
    checkpoints: dict[str, FileCheckpoint] = field(default_factory=dict)
    input_options: dict[str, Any] = field(default_factory=dict)
    reject_digests: set[int] = field(default_factory=set)


class Batches:
    def __init__(self, store: Store) -> None:
        self._blobs = store.blobs
        self._blobs.check_takedowns()
        self._log = BatchLog(store.blobs)
        self._footer_state = _FooterState()
        self._version_index = DigestIndex()  # maps a version to its date ordinal and batch number
        self._record_index = RecordIndex(self._read_version_records)
        self._last_indexed_batch = 0
        self._current_records: tuple[pd.DataFrame, NDArray[np.int32]] | None = None
        self._load_new_batches()

    @property
    def last_batch(self) -> int:
        return self._log.last_batch

    @property
    def checkpoints(self) -> dict[str, FileCheckpoint]:
        """The latest checkpoint of each source file, keyed by its location."""
        return self._get_footer_state().checkpoints

    @property
    def input_options(self) -> dict[str, Any]:
        """The latest JSON form of the input options, keyed by the digest of a source or file."""
        return self._get_footer_state().input_options

    def compact_snapshots(self) -> None:
        """Update the snapshots so that later processes need not read every batch file."""
        self._log.compact_snapshots()

    def commit(
        self,
        articles: Sequence[Article],
        rejects: Sequence[Reject],
        checkpoints: Mapping[str, FileCheckpoint],
        default_date: date,
        input_options: Mapping[str, object] | None = None,
    ) -> CommitCounts:
        """Commit the new records as one batch. New undated articles get `default_date`."""
        while True:
            batch_number, attempt_id = self.last_batch + 1, uuid.uuid4().hex
            plan = self._plan_commit(articles, default_date, batch_number)
            reject_digests = self._get_footer_state().reject_digests
            new_rejects = [
                reject
                for reject in rejects
                if not reject.row or compute_reject_digest(*reject[:4]) not in reject_digests
            ]
            if not (len(plan.version_records) or new_rejects or checkpoints or input_options):
                return plan.counts
            tables_by_key = {
                layout.build_articles_key(day, batch_number): build_table_from_attributes(
                    new_articles, ARTICLES
                )
                for day, new_articles in sorted(plan.new_articles_by_date.items())
            }
            if new_rejects:
                rejects_key = layout.build_batch_key(batch_number, layout.REJECTS_DIRECTORY)
                tables_by_key[rejects_key] = build_table_from_attributes(new_rejects, REJECTS)
            moves = {
                layout.build_pending_key(batch_number, attempt_id, file_index, key): key
                for file_index, key in enumerate(tables_by_key)
            }
            for pending_key, key in moves.items():
                self._blobs.write(pending_key, serialize_table(tables_by_key[key]))
            footer = {
                "moves": moves,
                "readings": checkpoints,
                "options": input_options or {},
                REJECT_DIGESTS_KEY: [compute_reject_digest(*reject[:4]) for reject in new_rejects],
            }
            is_committed = self._blobs.write_if_absent(
                layout.build_batch_key(batch_number), serialize_table(plan.version_records, footer)
            )
            self._load_new_batches()
            if is_committed:
                return plan.counts

    def has_article(self, article: Article) -> bool:
        """Return whether any version of `article` is stored."""
        return Resolver.load(self._get_record_index(), [article]).has_article(article)

    def find_id_date(self, article: Article, day: date | None) -> date | None:
        """Return the date that disambiguates the id of `article`, a non-unique file name.

        That is the date of an earlier parse with another id, or else `day` if `article` is new and
        its id is stored only under other dates.
        """
        id_digest = compute_id_digest(article.article_id)
        records = self._get_record_index().find_records({id_digest, article.row_id or 0}, [])
        for record in records:
            if record.row_id is not None and record.row_id == article.row_id:
                return None if record.signature.id_digest == id_digest else record.date
        is_known = any(
            record.date == day or record.version == article.version for record in records
        )
        return day if records and not is_known else None

    def get_rank_range(self) -> tuple[int, int]:
        """Return bounds on the ranks of all stored versions."""
        index = self._get_record_index()
        return index.min_rank, index.max_rank

    def find_article_keys(self, versions: Collection[str]) -> dict[str, str]:
        """Map each version of the articles that have any of `versions` to its article's key."""
        table = self._log.read_records().select(["key", "version", "place"])
        records = table.drop_columns("place").to_pandas()
        record_ids = table["place"].fill_null(-1).to_numpy()
        # A superseded record belongs to the article of its successor.
        successor_keys = records["key"].groupby(record_ids).transform("last")
        keys = records["key"].where(record_ids < 0, successor_keys)
        is_match = keys.isin(keys[records["version"].isin(versions)])
        return dict(zip(records["version"][is_match], keys[is_match], strict=True))

    def read_batch(self, batch_number: int) -> StoredTable:
        return read_committed_table(self._blobs, layout.build_batch_key(batch_number))

    def list_dates(self) -> list[date]:
        """Return the dates that have at least one current article."""
        _, ordinals = self._get_current_records()
        return [date.fromordinal(ordinal) for ordinal in np.unique(ordinals).tolist()]

    def select_window(self, last_day: date, days: int) -> pd.DataFrame:
        """Return the current version records of the `days` days that end on `last_day`."""
        records, ordinals = self._get_current_records()
        last_ordinal = last_day.toordinal()
        start, end = np.searchsorted(ordinals, [last_ordinal - days, last_ordinal], "right")
        return records.iloc[start:end]

    def select_period(self, first_day: date, last_day: date) -> pd.DataFrame:
        """Return the rows of `select_window`, resolving only the articles dated in the period."""
        records = self._log.read_records()
        is_in_period = _is_in_period(records, first_day, last_day)
        is_related = pc.is_in(records["key"], records["key"].filter(is_in_period))
        # A record of another article may supersede a related record.
        is_successor = pc.is_in(records["place"], records["place"].filter(is_related).drop_null())
        current_records = select_current_versions(records.filter(pc.or_(is_related, is_successor)))
        return current_records[current_records["date"].between(first_day, last_day)].sort_values(
            "date", kind="stable"
        )

    def list_article_files(self, first_day: date, last_day: date) -> list[tuple[date, int]]:
        """Return the date and batch of each file of `articles` in the period, in that order."""
        records = self._log.read_records().select(["date", "stored_in_batch"])
        records = records.filter(_is_in_period(records, first_day, last_day))
        files = records.to_pandas().drop_duplicates().sort_values(["date", "stored_in_batch"])
        return list(zip(files["date"].tolist(), files["stored_in_batch"].tolist(), strict=True))

    def read_article_file(self, day: date, batch_number: int) -> pa.Table:
        key = layout.build_articles_key(day, batch_number)
        return widen_table(read_committed_table(self._blobs, key).table, ARTICLES)

    def locate_versions(self, versions: Iterable[str]) -> pd.DataFrame:
        """Return the date and batch of each of `versions`, current or not, for `read_articles`."""
        self._update_indexes()
        versions = list(versions)
        locations = self._version_index.get_values(versions)
        if missing_versions := set(versions) - locations.keys():
            self._raise_missing_data(
                f"An edition cites article version {min(missing_versions)}, which is in no batch"
            )
        rows = [
            (version, date.fromordinal(locations[version][0]), locations[version][1])
            for version in versions
        ]
        return pd.DataFrame(rows, columns=["version", "date", "stored_in_batch"])

    def read_articles(self, version_records: pd.DataFrame) -> pa.Table:
        """Return one `articles` row for each distinct version in `version_records`."""
        tables = [ARTICLES.empty_table()]
        for (day, batch_number), records in version_records.groupby(["date", "stored_in_batch"]):
            table = self.read_article_file(day, batch_number)  # type: ignore[arg-type]
            tables.append(table.filter(pc.field("version").isin(records["version"].tolist())))
            if len(tables[-1]) < records["version"].nunique():
                key = layout.build_articles_key(day, batch_number)  # type: ignore[arg-type]
                self._raise_missing_data(f"{key} is missing an article that its batch lists")
        return pa.concat_tables(tables)

    def _get_current_records(self) -> tuple[pd.DataFrame, NDArray[np.int32]]:
        """Return the current version records sorted by date, and the ordinal of each date."""
        if self._current_records is None:
            records = select_current_versions(self._log.read_records())
            ordinals = _to_ordinals(pa.array(records["date"], pa.date32()))
            order = np.argsort(ordinals, kind="stable")
            self._current_records = records.iloc[order], ordinals[order]
        return self._current_records

    def _get_footer_state(self) -> _FooterState:
        state = self._footer_state
        if state.last_batch < self.last_batch:
            for footer in map(json.loads, self._log.read_footers(state.last_batch + 1)):
                for location, (fingerprint, tail, *optional_fields) in footer["readings"].items():
                    state.checkpoints[location] = FileCheckpoint(
                        fingerprint, tail and TailDigest(*tail), *optional_fields
                    )
                state.input_options |= footer.get("options", {})
                state.reject_digests.update(footer.get(REJECT_DIGESTS_KEY, ()))
            state.last_batch = self.last_batch
        return state

    def _read_version_records(self, batch_number: int) -> pa.Table:
        table = self.read_batch(batch_number).table
        # `_record_index` stores row indices, which a takedown invalidates.
        self._blobs.check_takedowns()
        return table

    def _plan_commit(
        self, articles: Sequence[Article], default_date: date, batch_number: int
    ) -> _CommitPlan:
        resolver = Resolver.load(self._get_record_index(), articles)
        resolver.add_articles(articles, batch_number, default_date)
        records = resolver.finalize_records()
        locations = self._version_index.get_values([record.version for record in records])
        articles_by_version = {article.version: article for article in reversed(articles)}
        new_articles_by_date = defaultdict[date, list[Article]](list)
        for record in records:
            if record.version not in locations:
                assert record.date is not None
                locations[record.version] = [record.date.toordinal(), batch_number]
                article = replace(articles_by_version[record.version], date=record.date)
                new_articles_by_date[record.date].append(article)
            ordinal, record.stored_in_batch = locations[record.version]
            record.date = date.fromordinal(ordinal)
        version_count = sum(map(len, new_articles_by_date.values()))
        counts = CommitCounts(version_count, min(resolver.correction_count, version_count))
        return _CommitPlan(new_articles_by_date, build_record_table(records), counts)

    def _get_record_index(self) -> RecordIndex:
        self._update_indexes(with_records=True)
        return self._record_index

    def _update_indexes(self, *, with_records: bool = False) -> None:
        """Index the new batches by version and, if `with_records` is true, by every digest."""
        last_indexed_batch = (
            self._record_index.batch_count if with_records else self._last_indexed_batch
        )
        if last_indexed_batch == self.last_batch:
            return
        records = self._log.read_records(last_indexed_batch + 1)
        if with_records:
            self._record_index.add_batches(records, self._log.count_records(last_indexed_batch + 1))
            # A commit needs only the indexes and footers, which bounds a long ingestion's memory.
            self._get_footer_state()
            self._log.clear_cache()
        locations = np.column_stack(
            [_to_ordinals(records["date"]), records["stored_in_batch"].to_numpy()]
        )
        chunks = [pack_digests(chunk.to_pylist()) for chunk in records["version"].chunks]
        digests = np.concatenate([pack_digests([]), *chunks])
        self._version_index.add_entries(digests, locations.astype(np.int32))
        self._last_indexed_batch = self.last_batch

    def _load_new_batches(self) -> None:
        previous_batch = self.last_batch
        self._log.read_new_batches()
        if self.last_batch > previous_batch:
            self._current_records = None
            self._move_pending_files()

    def _move_pending_files(self) -> None:
        """Move the last batch's files to their final keys, and delete failed commits' files."""
        pending_keys = self._blobs.list_keys(layout.PENDING_DIRECTORY)
        moves = self.read_batch(self.last_batch).footer_metadata["moves"] if pending_keys else {}
        for pending_key in pending_keys:
            data = self._blobs.read(pending_key) if pending_key in moves else None
            if data is not None and not self._blobs.write_if_absent(moves[pending_key], data):
                self._raise_missing_data(f"{moves[pending_key]} belongs to a missing batch")
            # The files of each earlier batch were moved before the next batch was committed.
            batch_number = layout.parse_batch_number(pending_key)
            if batch_number is not None and batch_number <= self.last_batch:
                self._blobs.delete(pending_key)

    def _raise_missing_data(self, description: str) -> NoReturn:
        self._blobs.check_takedowns()  # a concurrent takedown may have erased the data
        raise StoreError(
            f"{description}. "
            f"Run `nutgraf verify --store {self._blobs.url}` for repair instructions."
        )


def compute_reject_digest(file: str, row: int, reason: str, record: str) -> int:
    """Digest a reject. `record` is preferred to `reason`, which can vary between releases."""
    return compute_short_digest(file, row, record or reason)


def _is_in_period(records: pa.Table, first_day: date, last_day: date) -> NDArray[np.bool_]:
    ordinals = _to_ordinals(records["date"])
    return (ordinals >= first_day.toordinal()) & (ordinals <= last_day.toordinal())


def _to_ordinals(dates: pa.Array | pa.ChunkedArray) -> NDArray[np.int32]:
    return np.asarray(dates.cast(pa.int32()).to_numpy() + _EPOCH_ORDINAL, np.int32)
