"""Migrate a store from format 1 to format 2.

The marker is updated first, so that release 0.1.0 rejects the store, and its `is_migrating` flag is
cleared last. Each step is an atomic, idempotent rewrite of one file, and readers accept both
formats. A killed migration therefore resumes, and concurrent migrations have the same result.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from nutgraf.progress import track_progress
from nutgraf.storage import layout
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.editions import add_date_column
from nutgraf.storage.parquet import serialize_table, try_deserialize_table
from nutgraf.storage.recorded_settings import RecordedSettings
from nutgraf.storage.schemas import ARTICLES, FORMAT_VERSION, SUMMARIES, widen_table
from nutgraf.storage.store import Store
from nutgraf.tasks.batch_migration import migrate_batches

SCHEMAS_BY_DIRECTORY = {
    layout.ARTICLES_DIRECTORY: ARTICLES,
    layout.SUMMARIES_DIRECTORY: SUMMARIES,
    layout.ADHOC_DIRECTORY: SUMMARIES,
    layout.ANSWERS_DIRECTORY: add_date_column(SUMMARIES.empty_table(), None).schema,
}
_THREAD_COUNT = 8
log = logging.getLogger(__name__)


def migrate_store(store: Store, *, force: bool = False) -> None:
    """Complete any pending takedown and migration. Call this before writing to `store`.

    With `force`, check every file even if the marker records a complete migration.
    """
    if not (force or store.needs_migration):
        store.finish_takedowns()
        return
    log.warning("Migrating %s to format version %d.", store.url, FORMAT_VERSION)
    store.blobs.unfenced.validate_conditional_writes()
    store.write_migration_state(is_migrating=True)
    store.finish_takedowns()
    migrate_batches(store)  # also moves the files of an interrupted commit out of `pending`
    for directory, schema in SCHEMAS_BY_DIRECTORY.items():
        keys = [key for key in store.blobs.list_keys(directory) if key.endswith(".parquet")]
        with ThreadPoolExecutor(_THREAD_COUNT) as executor:
            results = executor.map(partial(_widen_file, store.blobs, schema), keys)
            for _ in zip(track_progress(keys, f"migrating {directory}"), results, strict=True):
                pass
    for key in store.blobs.list_keys(layout.SEARCH_DIRECTORY):
        if layout.parse_batch_number(key):  # format 1 has an index file for each batch
            store.blobs.delete(key)
    settings_url = f"{store.url}/{layout.SETTINGS_KEY}"
    store.blobs.update(
        layout.SETTINGS_KEY,
        lambda data: data and RecordedSettings.from_bytes(data, settings_url).to_bytes(),
    )
    store.write_migration_state(is_migrating=False)


def _widen_file(blobs: BlobBackend, schema: pa.Schema, key: str) -> None:
    """Add the missing columns of `schema` to `key`. Preserve the footer metadata."""

    def widen_content(data: bytes | None) -> bytes | None:
        stored_table = try_deserialize_table(data)
        if data is not None and stored_table is None:
            log.warning("Skipped %s: it is damaged. Run `nutgraf verify`.", f"{blobs.url}/{key}")
        if stored_table is None or stored_table.table.schema == schema:
            return None
        return serialize_table(
            widen_table(stored_table.table, schema), stored_table.footer_metadata
        )

    blobs.update(key, widen_content)
