"""Ingest the articles of a source into a store."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from nutgraf.config import Overrides, Settings
from nutgraf.errors import InputError
from nutgraf.progress import track_progress
from nutgraf.sources.discovery import find_files
from nutgraf.sources.files import SourceFile
from nutgraf.sources.fingerprints import compute_fingerprint, has_same_options, has_same_revision
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.parsing import read_file
from nutgraf.storage.batches import Batches
from nutgraf.storage.checkpoints import FileCheckpoint, TailDigest
from nutgraf.storage.editions import Editions
from nutgraf.storage.records import Article, ColumnMapping, Reject, RejectCode, build_reject
from nutgraf.storage.store import Store
from nutgraf.storage.takedown.registry import TAKEDOWN_REASON, TakedownRegistry
from nutgraf.tasks.ingestion.input_options import list_option_changes, resolve_input_options
from nutgraf.tasks.ingestion.ranks import RankCounter
from nutgraf.tasks.ingestion.validation import (
    IngestionCounts,
    flag_non_english,
    validate_column_overrides,
    warn_about_topic_column,
)
from nutgraf.tasks.migration import migrate_store

_UNDATED_MESSAGE = (
    "article has no date in its columns or its path. Select a column with --column "
    "published=NAME, or assign a date with `nutgraf run --date`"
)
_BATCH_CHARACTERS = 32_000_000
_RECORD_OVERHEAD_CHARACTERS = 1000  # estimated memory use of a record, excluding its text
_CATCH_UP_DAYS = 7  # additional past days to list, in case scheduled runs were missed
_BACKFILL_RANK_COUNT = 2**32  # size of a backfill's rank range, below the lowest stored rank
log = logging.getLogger(__name__)


def prepare_run(
    source: str,
    store: str,
    day: date | None,
    overrides: Overrides,
    name: str | None,
    adopt_settings: bool,
) -> tuple[list[SourceFile], Store, Settings]:
    """Validate a run's arguments without writing to the store or starting a Prefect server."""
    if name is not None and adopt_settings:
        raise InputError("--name and --adopt-settings are mutually exclusive.")
    opened_store = Store(store, retry_initial_connection=True)
    opened_store.validate_location()
    Editions(opened_store, name)  # The constructor validates `name`.
    settings = opened_store.resolve_settings(
        overrides, allow_changes=adopt_settings or name is not None
    )
    return find_run_files(source, day, settings), opened_store, settings


def find_run_files(source: str, day: date | None, settings: Settings) -> list[SourceFile]:
    """Return the files of `source`, expanding `{date}` to the `settings.days` days up to `day`.

    If `day` is None, the range ends today and starts `_CATCH_UP_DAYS` earlier.
    """
    last_day = day or datetime.now(ZoneInfo(settings.timezone)).date()
    day_count = min(settings.days + (0 if day else _CATCH_UP_DAYS), last_day.toordinal())
    return find_files([source], [last_day - timedelta(offset) for offset in range(day_count)])


def ingest_files(
    store: Store,
    files: Sequence[SourceFile],
    timezone: str,
    day: date | None,
    options: InputOptions = DEFAULT_INPUT_OPTIONS,
    *,
    is_trial: bool = False,
    is_backfill: bool = False,
) -> IngestionCounts:
    """Store the new article versions in `files`. `day` is the default date of undated articles.

    `options` override each file's recorded options. With `is_trial`, `options` are not recorded,
    and changing an ingested file's options raises InputError. With `is_backfill`, a stored version
    takes precedence on equal dates, and a new undated article is rejected until a non-backfill run
    rereads the file.
    """
    migrate_store(store)
    batches, counts = Batches(store), IngestionCounts()
    articles: list[Article] = []
    rejects: list[Reject] = []
    new_checkpoints: dict[str, FileCheckpoint] = {}

    options_by_file = {file: resolve_input_options(batches, file, options) for file in files}

    def commit_batch(option_changes: Mapping[str, object] | None = None) -> None:
        store.create(timezone)
        default_date = day or datetime.now(ZoneInfo(timezone)).date()
        stored_count, correction_count = batches.commit(
            articles, rejects, new_checkpoints, default_date, option_changes
        )
        counts.stored += stored_count
        counts.corrections += correction_count
        counts.already_stored += len(articles) - stored_count
        for buffer in (articles, rejects, new_checkpoints):
            buffer.clear()

    def read_records(file: SourceFile) -> Iterator[Article | Reject]:
        file_options = options_by_file[file]
        for record in read_file(file, ZoneInfo(timezone), file_options):
            if (
                isinstance(record, Article)
                and (record.article_id, record.date) == (file.name, None)
                and (id_date := batches.find_id_date(record, day))
            ):
                # A file name reused on another date is a new article, as in a dated directory.
                yield from read_file(replace(file, day=id_date), ZoneInfo(timezone), file_options)
            elif is_backfill and isinstance(record, Article) and not record.date:
                yield record if batches.has_article(record) else _build_undated_reject(file, record)
            else:
                yield record

    valid_checkpoints = {
        location: checkpoint
        for location, checkpoint in batches.checkpoints.items()
        if is_backfill or not checkpoint.has_undated_rejects
    }
    changed_files = _select_changed_files(files, valid_checkpoints, options_by_file)
    if is_trial:
        _validate_options_unchanged(changed_files, batches.checkpoints, options_by_file)
    counts.unchanged_files = len(files) - len(changed_files)
    batch_characters, column_mappings = 0, set[ColumnMapping]()
    ranks = RankCounter(_get_first_rank(batches, changed_files, is_backfill=is_backfill))
    for file in track_progress(changed_files, "files"):
        checkpoint = batches.checkpoints.get(file.location)
        fingerprint = compute_fingerprint(file, options_by_file[file])
        resume_rank = ranks.next_rank if is_backfill else None
        previous_tail = checkpoint.tail if checkpoint else None
        resume_offset = (
            checkpoint.resume_offset if checkpoint and checkpoint.fingerprint == fingerprint else 0
        )
        last_article, reject_codes = None, set[RejectCode]()
        for record_number, record in enumerate(map(flag_non_english, read_records(file)), 1):
            record = _apply_takedowns(store.takedowns, file, record)
            counts.add_record(record)
            if isinstance(record, Reject):
                rejects.append(record)
                reject_codes.add(record.code)
                batch_characters += len(record.record)
            else:
                last_article = previous_tail.inherit_row_id(record) if previous_tail else record
                articles.append(ranks.assign_rank(last_article))
                column_mappings.add(record.columns)
                batch_characters += len(record.text) + len(record.extra or "")
            batch_characters += _RECORD_OVERHEAD_CHARACTERS
            if batch_characters > _BATCH_CHARACTERS:
                if file.revision and record_number > resume_offset:
                    new_checkpoints[file.location] = FileCheckpoint(
                        fingerprint, previous_tail, False, record_number, resume_rank
                    )
                commit_batch()
                batch_characters = 0
        if file.revision and RejectCode.OPEN_FAILED not in reject_codes:
            tail = TailDigest.from_article(last_article) if last_article else None
            new_checkpoints[file.location] = FileCheckpoint(
                fingerprint, tail, has_undated_rejects=RejectCode.UNDATED in reject_codes
            )
    counts.require_articles()
    if not counts.unchanged_files:
        validate_column_overrides(column_mappings, options)
    warn_about_topic_column(column_mappings, options_by_file[files[0]])
    option_changes = {} if is_trial else list_option_changes(batches, files, options)
    if articles or rejects or new_checkpoints or option_changes:
        commit_batch(option_changes)
    return counts


def _get_first_rank(batches: Batches, files: Sequence[SourceFile], *, is_backfill: bool) -> int:
    """Return a rank above the stored maximum or, with `is_backfill`, below the minimum."""
    if not files:
        return 0
    min_rank, max_rank = batches.get_rank_range()
    if not is_backfill:
        return max_rank + 1
    # An interrupted backfill resumes at `resume_rank`, so its ranks match an uninterrupted run.
    for file_index, file in enumerate(files):
        checkpoint = batches.checkpoints.get(file.location)
        if checkpoint and checkpoint.resume_rank is not None:
            return checkpoint.resume_rank - file_index
    return min_rank - _BACKFILL_RANK_COUNT


def _select_changed_files(
    files: Sequence[SourceFile],
    checkpoints: Mapping[str, FileCheckpoint],
    options_by_file: Mapping[SourceFile, InputOptions],
) -> list[SourceFile]:
    unchanged_checkpoints = {
        file.location: checkpoint
        for file in files
        if (checkpoint := checkpoints.get(file.location))
        and checkpoint.resume_offset == 0
        and _is_up_to_date(file, checkpoint, options_by_file[file])
    }
    # If no unchanged file had an article, read all files so that the error reports their rejects.
    has_articles = any(checkpoint.tail for checkpoint in unchanged_checkpoints.values())
    return [
        file for file in files if not has_articles or file.location not in unchanged_checkpoints
    ]


def _is_up_to_date(file: SourceFile, checkpoint: FileCheckpoint, options: InputOptions) -> bool:
    if checkpoint.fingerprint == compute_fingerprint(file, options):
        return True
    # Format 1, a --name run and an interrupted run record only a digest of the options.
    has_unknown_options = (
        options == DEFAULT_INPUT_OPTIONS
        and not has_same_options(checkpoint.fingerprint, options)
        and has_same_revision(checkpoint.fingerprint, file)
    )
    if has_unknown_options:
        log.warning(
            "Skipped %s: it was ingested with a --column, --day-order or --encoding that the store "
            "did not record. Pass those options once.",
            file.location,
        )
    return has_unknown_options


def _validate_options_unchanged(
    files: Sequence[SourceFile],
    checkpoints: Mapping[str, FileCheckpoint],
    options_by_file: Mapping[SourceFile, InputOptions],
) -> None:
    for file in files:
        checkpoint = checkpoints.get(file.location)
        if (
            checkpoint
            and has_same_revision(checkpoint.fingerprint, file)
            and not has_same_options(checkpoint.fingerprint, options_by_file[file])
        ):
            raise InputError(
                f"{file.location} was ingested with a different --column, --day-order or "
                "--encoding. A --name run shares its articles with the editions, so use another "
                "store to test these options."
            )


def _apply_takedowns(
    takedowns: TakedownRegistry, file: SourceFile, record: Article | Reject
) -> Article | Reject:
    """Return `record`, or a reject without its content if a takedown matches it."""
    if not takedowns.started_count:
        return record
    if isinstance(record, Article):
        is_blocked = takedowns.is_article_blocked(record)
    else:
        is_blocked = takedowns.is_mentioned_in(f"{record.reason}\t{record.record}")
    if is_blocked:
        return build_reject(RejectCode.TAKEN_DOWN, file.location, record.row, TAKEDOWN_REASON)
    return record


def _build_undated_reject(file: SourceFile, article: Article) -> Reject:
    values = {name: getattr(article, name) for name in ("article_id", "url", "title", "text")}
    raw_text = json.dumps(values, ensure_ascii=False)
    return build_reject(RejectCode.UNDATED, file.location, article.row, _UNDATED_MESSAGE, raw_text)
