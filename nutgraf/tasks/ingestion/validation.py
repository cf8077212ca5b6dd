"""Validate and count the records of a source, without writing to a store."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nutgraf.errors import InputError
from nutgraf.models.text.language import NOT_ENGLISH, is_english
from nutgraf.progress import track_progress
from nutgraf.sources.columns import normalize_column_name
from nutgraf.sources.files import SourceFile
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.parsing import read_file
from nutgraf.storage.records import Article, ColumnMapping, Reject

_MAX_SAMPLE_REJECTS = 5
log = logging.getLogger(__name__)


@dataclass
class IngestionCounts:
    """Record counts. After ingestion, read = stored + already_stored + rejected."""

    read: int = 0
    stored: int = 0
    already_stored: int = 0
    rejected: int = 0
    corrections: int = 0  # the subset of `stored` that change the title or text of an article
    not_english: int = 0
    unchanged_files: int = 0
    sample_rejects: list[str] = field(default_factory=list)  # at most one for each reason

    def __post_init__(self) -> None:
        self._sampled_reasons: set[str] = set()

    def add_record(self, record: Article | Reject) -> None:
        self.read += 1
        if isinstance(record, Article):
            self.not_english += record.skipped_reason == NOT_ENGLISH
            return
        self.rejected += 1
        is_new_reason = record.reason not in self._sampled_reasons
        if is_new_reason and len(self.sample_rejects) < _MAX_SAMPLE_REJECTS:
            self._sampled_reasons.add(record.reason)
            self.sample_rejects.append(str(record))

    def require_articles(self) -> None:
        """Raise InputError if every record was rejected and no file was skipped as unchanged."""
        if self.read == self.rejected and not self.unchanged_files:
            reasons = self.sample_rejects or ["No records were read."]
            raise InputError("\n".join(["The source contains no usable article.", *reasons]))


class SourcePreview(NamedTuple):
    """The statistics that `--dry-run` reports."""

    counts: IngestionCounts
    mapping_counts: Counter[ColumnMapping]
    day_counts: Counter[date | None]
    reject_counts: dict[Reject, int]  # keyed by the first reject of each (file, reason) group


def read_files(
    files: Sequence[SourceFile], timezone: str, options: InputOptions = DEFAULT_INPUT_OPTIONS
) -> Iterator[Article | Reject]:
    for file in track_progress(files, "files"):
        yield from read_file(file, ZoneInfo(timezone), options)


def preview_source(
    records: Iterable[Article | Reject], options: InputOptions, max_reject_groups: int
) -> SourcePreview:
    """Count `records` by column mapping, by date and by (file, reason) reject group."""
    preview = SourcePreview(IngestionCounts(), Counter(), Counter(), {})
    first_rejects: dict[tuple[str, str], Reject] = {}
    for record in map(flag_non_english, records):
        preview.counts.add_record(record)
        if isinstance(record, Article):
            preview.mapping_counts[record.columns] += 1
            preview.day_counts[record.date] += 1
            continue
        group_key = (record.file, record.reason)
        if group_key in first_rejects or len(first_rejects) < max_reject_groups:
            first_reject = first_rejects.setdefault(group_key, record)
            preview.reject_counts[first_reject] = preview.reject_counts.get(first_reject, 0) + 1
    preview.counts.require_articles()
    validate_column_overrides(preview.mapping_counts, options)
    return preview


def flag_non_english(record: Article | Reject) -> Article | Reject:
    if isinstance(record, Article) and not is_english(record.text):
        return replace(record, skipped_reason=NOT_ENGLISH)
    return record


def warn_about_topic_column(
    column_mappings: Iterable[ColumnMapping], options: InputOptions
) -> None:
    """Warn if a column named `topic`, which often holds a section, was mapped by default."""
    if "topic_id" in dict(options.columns):
        return
    for mapping in column_mappings:
        column = next((name for field_name, name in mapping if field_name == "topic_id"), "")
        if normalize_column_name(column) == "topic":
            log.warning(
                "Articles with the same value in the column %r are summarized as one story. If it "
                "is a section such as Sport, pass --column topic_id= to group them by event; "
                "otherwise pass --column topic_id=%s.",
                column,
                column,
            )
            return


def validate_column_overrides(
    column_mappings: Iterable[ColumnMapping], options: InputOptions
) -> None:
    """Raise InputError for an entry of `options.columns` that no mapping contains."""
    mapped_columns = {
        (field_name, normalize_column_name(column))
        for mapping in column_mappings
        for field_name, column in mapping
    }
    for field_name, column in options.columns:
        if column and (field_name, normalize_column_name(column)) not in mapped_columns:
            raise InputError(
                f"Invalid --column {field_name}={column}: no article has a column {column!r}."
            )
