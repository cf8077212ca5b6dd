"""Published summaries: one atomically replaced file for each edition or saved answer."""

import re
import time
from array import array
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, cast

import pyarrow as pa

from nutgraf.config import MAX_FUTURE_DAYS, compute_digest
from nutgraf.errors import InputError, StoreError
from nutgraf.storage import layout
from nutgraf.storage.json_files import deserialize_json, serialize_json
from nutgraf.storage.parquet import (
    CorruptFileError,
    deserialize_table,
    read_columns,
    serialize_table,
    try_deserialize_table,
    verify_checksum,
)
from nutgraf.storage.publications import (
    fetch_footer_metadata,
    read_publications_table,
    serialize_edition,
    sync_publications,
)
from nutgraf.storage.schemas import EDITIONS, SUMMARIES, widen_table
from nutgraf.storage.store import Store

_ADHOC_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_READER_THREAD_COUNT = 8
_MIN_SNAPSHOT_CHANGES = 8
_MODIFIED_TIME_RESOLUTION_SECONDS = 2


@dataclass(frozen=True)
class Provenance:
    """The inputs of an edition. These field names are serialized in the file's footer."""

    last_batch: int
    articles_digest: str
    days: int
    settings_digest: str
    stages_digest: str
    failed_topics: int
    outline_digest: str = ""  # digest of the data that later editions read from this edition
    history_digest: str = ""  # digest of the data read from earlier editions
    merges: Sequence[Sequence[str]] = ()  # rows of `MERGES`


class Editions:
    """A store's published editions or, if `name` is given, that ad-hoc run's editions."""

    def __init__(self, store: Store, name: str | None = None) -> None:
        if name is not None and not _ADHOC_NAME.fullmatch(name):
            raise InputError(
                f"Invalid name {name!r}: expected up to 100 letters, digits, dots, hyphens and "
                "underscores, starting with a letter or digit."
            )
        self._blobs = store.blobs
        self.adhoc_name = name
        self._directory = layout.build_editions_directory(name)

    def get_url(self, day: date) -> str:
        return f"{self._blobs.url}/{self._build_key(day)}"

    def list_dates(self, first_day: date = date.min) -> list[date]:
        return list(self.list_modified_times(first_day))

    def list_modified_times(self, first_day: date = date.min) -> dict[date, float]:
        """Return the Unix modification time of each edition from `first_day` on, in date order."""
        start_after = layout.build_edition_directory(first_day, self.adhoc_name)
        modified_times = self._blobs.list_modified_times(self._directory, start_after)
        return {
            day: modified_time
            for key, modified_time in modified_times.items()
            if (day := layout.parse_edition_date(key))
        }

    def find_latest_date(self) -> date | None:
        """Return the date of the latest edition, without listing earlier editions."""
        # Format 1 accepted any date, so a mistyped year may have an edition.
        max_day = datetime.now(UTC).date() + timedelta(MAX_FUTURE_DAYS + 1)

        def find_latest_day(days: Sequence[date]) -> date | None:
            return max((day for day in days if day <= max_day), default=None)

        # The publications table can be stale after a crash, or list a deleted edition.
        last_listed_day = find_latest_day(self.read_publications()["date"].to_pylist()) or date.min
        if latest_day := find_latest_day(self.list_dates(last_listed_day)):
            return latest_day
        days = self.list_dates()
        return find_latest_day(days) or max(days, default=None)

    def read(self, day: date | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """Return the edition of `day` (default: the latest), with `date` as the first column.

        If `columns` is given, only those columns are downloaded.
        """
        day = day or self.find_latest_date()
        if day is None or (rows := self._read_rows(day, columns)) is None:
            dates = self.list_dates()
            url = f"{self._blobs.url}/{self._directory}"
            if not dates:
                command = "nutgraf run" if self.adhoc_name is None else "nutgraf run --name"
                raise StoreError(f"{url} has no edition yet. `{command}` creates one.")
            raise StoreError(
                f"{url} has no edition of {day}: its editions run from {dates[0]} to {dates[-1]}."
            )
        return add_date_column(rows, day)

    def _read_rows(self, day: date, columns: Sequence[str] | None) -> pa.Table | None:
        key, url = self._build_key(day), self.get_url(day)
        names = SUMMARIES.names if columns is None else [name for name in columns if name != "date"]
        try:
            if columns is None:
                data = self._blobs.read(key)
                rows = None if data is None else deserialize_table(data, url).table
            else:
                rows = self._blobs.read_parts(key, lambda file: read_columns(file, names, url))
        except CorruptFileError as error:
            raise CorruptFileError(f"{error} `nutgraf run --date {day}` republishes it.") from None
        return None if rows is None else widen_table(rows, pa.schema(map(SUMMARIES.field, names)))

    def read_provenance(self, day: date) -> Provenance | None:
        """Return None if the edition of `day` is missing or its footer is unreadable."""
        metadata = fetch_footer_metadata(self._blobs, self._build_key(day))
        try:
            return Provenance(**cast("Any", metadata["provenance"])) if metadata else None
        except (KeyError, TypeError):
            return None

    def read_provenances(
        self, modified_times: Mapping[date, float]
    ) -> dict[date, Provenance | None]:
        """Return `read_provenance` of each day in `modified_times`, and update their snapshot.

        The snapshot has a copy of each footer, which is valid while its file is unmodified.
        """
        snapshot_key = layout.build_snapshot_key(f"{self._directory}.json")
        data = self._blobs.read(snapshot_key)
        entries = deserialize_json(data, snapshot_key) if data and verify_checksum(data) else {}
        provenances: dict[date, Provenance | None] = {}
        for day, modified_time in modified_times.items():
            if (entry := entries.get(str(day))) and entry["modified_time"] == modified_time:
                provenances[day] = Provenance(**entry["provenance"])
        missing_days = [day for day in modified_times if day not in provenances]
        cutoff_time = time.time() - _MODIFIED_TIME_RESOLUTION_SECONDS
        with ThreadPoolExecutor(_READER_THREAD_COUNT) as executor:
            results = executor.map(self.read_provenance, missing_days)
            provenances.update(zip(missing_days, results, strict=True))
        new_entries = {
            str(day): {"modified_time": modified_times[day], "provenance": asdict(provenance)}
            for day in missing_days
            # A file can be replaced again without a change of its modification time.
            if (provenance := provenances[day]) and modified_times[day] < cutoff_time
        }
        if len(new_entries) >= _MIN_SNAPSHOT_CHANGES:
            self._blobs.write(snapshot_key, serialize_json(entries | new_entries))
        return provenances

    def publish(self, day: date, rows: pa.Table, provenance: Provenance) -> bool:
        """Write the edition of `day`, and return whether it was written.

        The write is skipped if the stored edition is identical or includes a later batch.
        """

        def update_edition(current_data: bytes | None) -> bytes | None:
            previous_table = try_deserialize_table(current_data)
            if previous_table and (
                previous_table.footer_metadata["provenance"]["last_batch"] > provenance.last_batch
            ):
                return None
            fallback_revision = 0 if previous_table else self._read_last_revision(day)
            data = serialize_edition(previous_table, rows, asdict(provenance), fallback_revision)
            return None if data == current_data else data

        is_written = self._blobs.update(self._build_key(day), update_edition)
        if self.adhoc_name is None:
            sync_publications(self._blobs, day)
        return is_written

    def read_publications(self) -> pa.Table:
        """Return each edition's revision and publication time; empty for an ad-hoc run."""
        if self.adhoc_name is not None:
            return EDITIONS.empty_table()
        return read_publications_table(self._blobs)

    def _read_last_revision(self, day: date) -> int:
        """Return the last recorded revision, so that numbering continues after a file is lost."""
        publications = self.read_publications().to_pylist()
        return max((row["revision"] for row in publications if row["date"] == day), default=0)

    def _build_key(self, day: date) -> str:
        return layout.build_edition_key(day, self.adhoc_name)


def save_answer(store: Store, row: pa.Table, request: Mapping[str, object]) -> str:
    """Write an answer, replacing any earlier answer to the same `request`, and return its URL."""
    key = layout.build_answer_key(compute_digest(request))
    store.blobs.write(key, serialize_table(row, request))
    return f"{store.url}/{key}"


def add_date_column(rows: pa.Table, day: date | None) -> pa.Table:
    if day is None:
        return rows.add_column(0, "date", pa.nulls(len(rows), pa.date32()))
    # `pa.array` imports pandas, which would double the run time of `nutgraf show`.
    buffer = pa.py_buffer(array("i", [(day - date(1970, 1, 1)).days]) * len(rows))
    return rows.add_column(0, "date", pa.Array.from_buffers(pa.date32(), len(rows), [None, buffer]))
