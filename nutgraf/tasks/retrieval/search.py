"""Update the search index, and read it even if its files are missing or corrupt."""

import logging
from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from nutgraf.progress import track_progress
from nutgraf.storage.batches import Batches
from nutgraf.storage.search.partitions import IndexPartitions
from nutgraf.storage.store import Store

log = logging.getLogger(__name__)


def update_index(store: Store, batches: Batches | None = None) -> bool:
    """Compact the batch log and index the new articles. Return whether there were any."""
    batches = batches or Batches(store)
    batches.compact_snapshots()
    partitions = IndexPartitions(store, batches)
    outdated_months = partitions.list_outdated_months()
    for month in track_progress(outdated_months, "months to index"):
        partitions.write(month, partitions.read(month).segments)
    partitions.delete_superseded_files()
    return bool(outdated_months)


def iter_index_segments(
    store: Store,
    batches: Batches,
    first_date: date = date.min,
    last_date: date = date.max,
    *,
    repair_index: bool = False,
) -> Iterator[pa.Table]:
    """Yield the segments of each month that overlaps the date range, indexing any missing article.

    With `repair_index`, rebuilt segments are also written to the store.
    """
    partitions, rebuilt_count = IndexPartitions(store, batches, first_date, last_date), 0
    for month in track_progress(partitions.months, "months to search"):
        segments, is_stored = partitions.read(month)
        if not is_stored:
            rebuilt_count += 1
            if repair_index:
                partitions.write(month, segments)
        yield segments
    if rebuilt_count and not repair_index:
        log.warning(
            "The search index is incomplete or damaged for %d of %d months. The answer is slower "
            "but unchanged; `nutgraf ask --keep` repairs the index.",
            rebuilt_count,
            len(partitions.months),
        )
