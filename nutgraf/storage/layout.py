"""Every top-level file and directory of a store, with its erasure and repair policy.

`forget`, `verify`, `gc` and store creation all iterate over `ENTRIES`, so declaring a directory
here is sufficient for all of them to handle it.
"""

import re
from dataclasses import dataclass
from datetime import date
from enum import IntEnum, auto

MARKER_KEY = "nutgraf-store.json"
SETTINGS_KEY = "settings.json"
TAKEDOWNS_KEY = "forgotten.json"
PUBLICATIONS_KEY = "editions.parquet"
LOCK_KEY = ".lock"  # an empty file of the disk backend, which needs no policy

ADHOC_DIRECTORY = "adhoc"
ANSWERS_DIRECTORY = "answers"
ARTICLES_DIRECTORY = "articles"
BATCHES_DIRECTORY = "batches"
INTERMEDIATES_DIRECTORY = "intermediates"
LEASES_DIRECTORY = "leases"
MERGES_DIRECTORY = "merges"
PENDING_DIRECTORY = "pending"
REJECTS_DIRECTORY = "rejects"
RUNS_DIRECTORY = "runs"
SEARCH_DIRECTORY = "search"
SNAPSHOTS_DIRECTORY = ".snapshots"  # derived files, which reduce the number of reads
SUMMARIES_DIRECTORY = "summaries"
TEMPORARY_DIRECTORY = ".drafts"  # partial writes, outside the directories that readers glob

_BATCH_KEY = re.compile(r"/batch-(\d+)\.parquet$")
_PENDING_KEY = re.compile(rf"^{PENDING_DIRECTORY}/(\d+)-")
_DATE_PARTITION = re.compile(r"/date=(\d{4}-\d\d-\d\d)/")
_BATCH_SNAPSHOT_KEY = re.compile(rf"{re.escape(SNAPSHOTS_DIRECTORY)}/batches-(\d+)-(\d+)\.parquet")
_SEARCH_KEY = re.compile(r"/(\d{4}-(?:0[1-9]|1[0-2]))-batch-(\d+)\.parquet$")
_EDITION_FILENAME = "summaries.parquet"


class ErasurePolicy(IntEnum):
    """The takedown action for the files of an entry. Policies are applied in this order."""

    KEEP = auto()  # the files contain no article text
    REDACT_TOPICS = auto()
    DELETE_IF_AFFECTED = auto()
    DELETE_ALL = auto()
    DELETE_AFFECTED_MONTHS = auto()
    REDACT_STRINGS = auto()
    DROP_VERSION_RECORDS = auto()
    USE_DESTINATION_POLICY = auto()
    REDACT_REJECTS = auto()
    # Last, because the article text is needed to find quotations in the other files.
    DROP_ARTICLES = auto()


@dataclass(frozen=True)
class RepairPolicy:
    """What `verify` recommends for a missing or corrupt file."""

    instructions: str  # a template with the fields `store` and `day`
    requires_backup: bool = False  # if false, a corrupt file is deleted and then rebuilt


@dataclass(frozen=True)
class StoreEntry:
    name: str
    erasure: ErasurePolicy
    repair: RepairPolicy | None  # None for transient files: `verify` skips them, `gc` expires them
    is_directory: bool = True


_RESTORE_OR_RELOAD = RepairPolicy(
    "Restore it from a backup or, without one, load the sources into a new store.",
    requires_backup=True,
)

# `verify` follows this order. Articles move from `pending` to `articles`, so checking them in the
# same order cannot miss a file that a concurrent run moves.
ENTRIES = (
    StoreEntry(
        MARKER_KEY,
        ErasurePolicy.KEEP,
        RepairPolicy("`nutgraf run` with the store's time zone recreates it."),
        is_directory=False,
    ),
    StoreEntry(
        SETTINGS_KEY,
        ErasurePolicy.KEEP,
        RepairPolicy("`nutgraf run` with the store's settings recreates it."),
        is_directory=False,
    ),
    StoreEntry(
        TAKEDOWNS_KEY,
        ErasurePolicy.KEEP,
        RepairPolicy(
            "Restore it from a backup, or erased articles may be ingested again.",
            requires_backup=True,
        ),
        is_directory=False,
    ),
    StoreEntry(
        PUBLICATIONS_KEY,
        ErasurePolicy.KEEP,
        RepairPolicy("`nutgraf backfill --store {store}` recreates it."),
        is_directory=False,
    ),
    StoreEntry(BATCHES_DIRECTORY, ErasurePolicy.DROP_VERSION_RECORDS, _RESTORE_OR_RELOAD),
    StoreEntry(PENDING_DIRECTORY, ErasurePolicy.USE_DESTINATION_POLICY, _RESTORE_OR_RELOAD),
    StoreEntry(ARTICLES_DIRECTORY, ErasurePolicy.DROP_ARTICLES, _RESTORE_OR_RELOAD),
    StoreEntry(
        SUMMARIES_DIRECTORY,
        ErasurePolicy.REDACT_TOPICS,
        RepairPolicy("`nutgraf backfill --store {store} --from {day} --to {day}` republishes it."),
    ),
    StoreEntry(
        MERGES_DIRECTORY,
        ErasurePolicy.KEEP,
        RepairPolicy("`nutgraf run SOURCE --store {store} --date {day}` recreates it."),
    ),
    StoreEntry(
        ADHOC_DIRECTORY,
        ErasurePolicy.REDACT_TOPICS,
        RepairPolicy("`nutgraf run` with the same --name recreates it."),
    ),
    StoreEntry(
        SEARCH_DIRECTORY,
        ErasurePolicy.DELETE_AFFECTED_MONTHS,
        RepairPolicy("The next `nutgraf run` reindexes that month."),
    ),
    StoreEntry(
        ANSWERS_DIRECTORY,
        ErasurePolicy.DELETE_IF_AFFECTED,
        RepairPolicy("`nutgraf ask --keep` with the same question recreates it."),
    ),
    StoreEntry(
        SNAPSHOTS_DIRECTORY,
        ErasurePolicy.DELETE_ALL,
        RepairPolicy("The next `nutgraf run` recreates it."),
    ),
    StoreEntry(TEMPORARY_DIRECTORY, ErasurePolicy.DELETE_ALL, repair=None),
    # Dependency tracking could miss an affected intermediate, so all are deleted.
    StoreEntry(
        INTERMEDIATES_DIRECTORY,
        ErasurePolicy.DELETE_ALL,
        RepairPolicy("It is recomputed when a run needs it."),
    ),
    StoreEntry(
        REJECTS_DIRECTORY,
        ErasurePolicy.REDACT_REJECTS,
        RepairPolicy(
            "Restore it from a backup if you need its list of rejected records.",
            requires_backup=True,
        ),
    ),
    StoreEntry(
        RUNS_DIRECTORY,
        ErasurePolicy.REDACT_STRINGS,
        RepairPolicy("It is a run record, on which no other file depends."),
    ),
    StoreEntry(LEASES_DIRECTORY, ErasurePolicy.KEEP, repair=None),
)
ENTRIES_BY_NAME = {entry.name: entry for entry in ENTRIES}


def get_entry_name(key: str) -> str:
    """Return the name of the top-level file or directory that contains `key`."""
    return key.partition("/")[0]


def build_batch_key(batch_number: int, directory: str = BATCHES_DIRECTORY) -> str:
    return f"{directory}/batch-{batch_number:08}.parquet"


def build_articles_directory(day: date) -> str:
    return f"{ARTICLES_DIRECTORY}/date={day}"


def build_articles_key(day: date, batch_number: int) -> str:
    return build_batch_key(batch_number, build_articles_directory(day))


def build_pending_key(
    batch_number: int, attempt_id: str, file_index: int, destination_key: str
) -> str:
    """Return the staging key of a batch file. Its extension is the destination directory."""
    filename = f"{batch_number}-{attempt_id}-{file_index}.{get_entry_name(destination_key)}"
    return f"{PENDING_DIRECTORY}/{filename}"


def build_editions_directory(adhoc_name: str | None = None) -> str:
    return SUMMARIES_DIRECTORY if adhoc_name is None else f"{ADHOC_DIRECTORY}/name={adhoc_name}"


def build_edition_directory(day: date, adhoc_name: str | None = None) -> str:
    return f"{build_editions_directory(adhoc_name)}/date={day}"


def build_edition_key(day: date, adhoc_name: str | None = None) -> str:
    return f"{build_edition_directory(day, adhoc_name)}/{_EDITION_FILENAME}"


def build_merges_key(day: date) -> str:
    return f"{MERGES_DIRECTORY}/date={day}/merges.parquet"


def build_search_directory(format_version: str) -> str:
    return f"{SEARCH_DIRECTORY}/format={format_version}"


def build_search_key(directory: str, month: date, last_batch: int) -> str:
    return f"{directory}/{month.year:04}-{month.month:02}-batch-{last_batch:08}.parquet"


def build_snapshot_key(filename: str) -> str:
    return f"{SNAPSHOTS_DIRECTORY}/{filename}"


def build_batch_snapshot_key(batch_range: range) -> str:
    return build_snapshot_key(f"batches-{batch_range[0]:08}-{batch_range[-1]:08}.parquet")


def build_answer_key(request_digest: str) -> str:
    return f"{ANSWERS_DIRECTORY}/{request_digest}.parquet"


def build_intermediate_key(stage_name: str, cache_key: str) -> str:
    return f"{INTERMEDIATES_DIRECTORY}/{stage_name}/{cache_key}.parquet"


def build_lineage_key(day: date, adhoc_name: str | None = None) -> str:
    directory = "lineage" if adhoc_name is None else f"adhoc-lineage/name={adhoc_name}"
    return f"{INTERMEDIATES_DIRECTORY}/{directory}/date={day}/lineage.parquet"


def parse_intermediate_key(key: str) -> tuple[str, str]:
    """Return the stage name and the cache key of a key from `build_intermediate_key`."""
    _, stage_name, filename = key.split("/")
    return stage_name, filename.removesuffix(".parquet")


def build_run_key(run_name: str) -> str:
    return f"{RUNS_DIRECTORY}/{run_name}.json"


def parse_batch_number(key: str) -> int | None:
    """Return the batch number in a batch or pending key, or None for any other key."""
    match = _PENDING_KEY.match(key) or _BATCH_KEY.search(key)
    return int(match[1]) if match else None


def parse_batch_range(key: str) -> range | None:
    """Return the batch numbers of a batch snapshot, or None for any other key."""
    match = _BATCH_SNAPSHOT_KEY.fullmatch(key)
    return range(int(match[1]), int(match[2]) + 1) if match else None


def parse_search_key(key: str) -> tuple[date, int] | None:
    """Return the month and last batch of a search index file, or None for any other key."""
    match = _SEARCH_KEY.search(key)
    return (date.fromisoformat(f"{match[1]}-01"), int(match[2])) if match else None


def parse_pending_destination(pending_key: str) -> str:
    """Return the top-level directory to which a pending file will be moved."""
    return pending_key.rpartition(".")[2]


def parse_partition_date(key: str) -> date | None:
    """Return the value of the `date=` partition in `key`, or None if it has no valid one."""
    match = _DATE_PARTITION.search(key)
    try:
        return date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None


def parse_edition_date(key: str) -> date | None:
    """Return the date of an edition file, or None for any other key."""
    day = parse_partition_date(key)
    return day if key.endswith(f"/date={day}/{_EDITION_FILENAME}") else None
