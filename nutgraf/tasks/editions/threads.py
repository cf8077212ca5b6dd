"""Link an edition's topics to the threads of earlier editions."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from nutgraf.config import ThreadSettings, compute_digest
from nutgraf.models.grouping.threads import build_topic_profiles, match_threads
from nutgraf.storage.batches import Batches
from nutgraf.storage.rows import SummaryRow
from nutgraf.tasks.cache import Cache, CacheReference
from nutgraf.tasks.editions.boilerplate import BOILERPLATE_VERSION, load_boilerplate_spans
from nutgraf.tasks.editions.group import generate_topic_id, is_generated_id
from nutgraf.tasks.editions.schemas import PROFILES, THREAD_LINKS
from nutgraf.tasks.editions.vectors import get_title_and_text, to_sparse_matrices, to_vector_columns
from nutgraf.tasks.stage import StageResult, get_column_values
from nutgraf.tasks.topic_table import join_topic_articles, mask_boilerplate

PriorEditions = Mapping[date, Sequence[SummaryRow]]
"""The rows of earlier editions, in ascending date order."""

THREADS_VERSION = 4  # increment when this module or a model changes the links


def compute_outline_digest(rows: Sequence[SummaryRow]) -> str:
    """Return a digest of the fields of `rows` that later editions depend on."""
    return compute_digest(
        [
            (row["topic_id"], row["thread_id"], row["summary"], list_versions(row))
            for row in _sort_by_topic(rows)
        ]
    )


def find_threads(
    cache: Cache,
    batches: Batches,
    day: date,
    rows: Sequence[SummaryRow],
    prior_editions: PriorEditions,
    settings: ThreadSettings,
) -> CacheReference:
    """Return a reference to the `THREAD_LINKS` table for the topics in `rows`."""
    recent_editions = {
        prior_day: prior_rows
        for prior_day, prior_rows in prior_editions.items()
        if (day - prior_day).days <= settings.days
    }
    outlines = [
        ((day - prior_day).days, compute_outline_digest(prior_rows))
        for prior_day, prior_rows in recent_editions.items()
    ]
    key = compute_digest(
        THREADS_VERSION,
        BOILERPLATE_VERSION,
        str(day),
        settings.threshold,
        _list_topic_versions(rows),
        outlines,
    )
    return cache.get_or_compute(
        "threads",
        key,
        lambda: _compute_links(cache, batches, day, rows, recent_editions, settings.threshold),
    )


def list_versions(row: SummaryRow) -> list[str]:
    return [article["version"] for article in row["articles"]]


def locate_edition_members(batches: Batches, rows: Sequence[SummaryRow]) -> pd.DataFrame:
    """Return the location and `topic_id` of each article version in `rows`."""
    members = batches.locate_versions([version for row in rows for version in list_versions(row)])
    return members.assign(topic_id=[row["topic_id"] for row in rows for _ in row["articles"]])


def _compute_links(
    cache: Cache,
    batches: Batches,
    day: date,
    rows: Sequence[SummaryRow],
    recent_editions: PriorEditions,
    threshold: float,
) -> StageResult:
    """Link topics to threads by id, and the remaining generated topics by similarity."""
    prior_threads = {
        row["topic_id"]: row["thread_id"]
        for prior_rows in recent_editions.values()
        for row in prior_rows
    }
    # A user-supplied topic id always continues the thread that has the same id.
    prior_threads |= {
        thread_id: thread_id
        for thread_id in prior_threads.values()
        if not is_generated_id(thread_id)
    }
    topic_ids = sorted(row["topic_id"] for row in rows)
    linked_threads = _link_by_id(topic_ids, prior_threads)
    unlinked_ids = [
        topic_id
        for topic_id in topic_ids
        if is_generated_id(topic_id) and topic_id not in linked_threads
    ]
    if unlinked_ids and prior_threads:
        profiles = _load_profiles(cache, batches, rows)
        is_unlinked = np.isin(get_column_values(profiles, "topic_id"), unlinked_ids)
        profiles = profiles.filter(pa.array(is_unlinked))
        prior_profiles = pa.concat_tables(
            _load_profiles(cache, batches, prior_rows) for prior_rows in recent_editions.values()
        )
        prior_topics = [
            (row["thread_id"], (day - prior_day).days)
            for prior_day, prior_rows in recent_editions.items()
            for row in _sort_by_topic(prior_rows)
        ]
        matches = match_threads(
            to_sparse_matrices(profiles),
            to_sparse_matrices(prior_profiles),
            [thread_id for thread_id, _ in prior_topics],
            np.array([age_days for _, age_days in prior_topics]),
            threshold,
            set(linked_threads.values()),
        )
        for index, thread_id in matches.items():
            linked_threads[profiles["topic_id"][index].as_py()] = thread_id

    used_ids = set(prior_threads.values())
    thread_ids = [
        linked_threads.get(topic_id, _create_thread_id(topic_id, day, used_ids))
        for topic_id in topic_ids
    ]
    is_continuation = [topic_id in linked_threads for topic_id in topic_ids]
    return StageResult(pa.table([topic_ids, thread_ids, is_continuation], schema=THREAD_LINKS))


def _link_by_id(topic_ids: Sequence[str], prior_threads: Mapping[str, str]) -> dict[str, str]:
    """Link the `topic_ids` found in `prior_threads`, with at most one topic per thread.

    User-supplied ids take precedence over generated ids, which recur where editions overlap.
    """
    topic_by_thread: dict[str, str] = {}
    for topic_id in sorted(topic_ids, key=lambda topic_id: (is_generated_id(topic_id), topic_id)):
        if topic_id in prior_threads:
            topic_by_thread.setdefault(prior_threads[topic_id], topic_id)
    return {topic_id: thread_id for thread_id, topic_id in topic_by_thread.items()}


def _create_thread_id(topic_id: str, day: date, used_ids: Collection[str]) -> str:
    """Return the id of a new thread: `topic_id`, unless it is generated and in `used_ids`."""
    if topic_id in used_ids and is_generated_id(topic_id):
        return generate_topic_id(topic_id, str(day))
    return topic_id


def _load_profiles(cache: Cache, batches: Batches, rows: Sequence[SummaryRow]) -> pa.Table:
    """Return an edition's profiles, sorted by topic id. They are cached for later editions."""
    if not rows:
        return PROFILES.empty_table()
    key = compute_digest(THREADS_VERSION, BOILERPLATE_VERSION, _list_topic_versions(rows))
    reference = cache.get_or_compute(
        "profiles", key, lambda: _compute_profiles(cache, batches, rows)
    )
    return cache.read_result(reference).table


def _compute_profiles(cache: Cache, batches: Batches, rows: Sequence[SummaryRow]) -> StageResult:
    """Compute profiles from the article versions in `rows`, including superseded versions."""
    members = locate_edition_members(batches, rows)
    table = mask_boilerplate(
        batches.read_articles(members), load_boilerplate_spans(cache, batches, members)
    )
    articles = join_topic_articles(members, table).to_pylist()
    topic_ids, topic_indices = np.unique(
        [article["topic_id"] for article in articles], return_inverse=True
    )
    profiles = build_topic_profiles(list(map(get_title_and_text, articles)), topic_indices)
    columns = [topic_ids.tolist(), *to_vector_columns(profiles)]
    return StageResult(pa.table(columns, schema=PROFILES))


def _list_topic_versions(rows: Sequence[SummaryRow]) -> list[tuple[str, list[str]]]:
    return [(row["topic_id"], list_versions(row)) for row in _sort_by_topic(rows)]


def _sort_by_topic(rows: Sequence[SummaryRow]) -> list[SummaryRow]:
    return sorted(rows, key=lambda row: row["topic_id"])
