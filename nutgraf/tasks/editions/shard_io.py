"""Write each shard's pipeline inputs to the cache, and read its drafts from the cache."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from nutgraf.config import compute_digest
from nutgraf.storage.batches import Batches
from nutgraf.storage.rows import DraftRow, SummaryRow
from nutgraf.tasks.cache import Cache, CacheReference
from nutgraf.tasks.editions.shards import partition_topics
from nutgraf.tasks.editions.threads import PriorEditions, list_versions
from nutgraf.tasks.schemas import PRIOR_TEXTS, QUERIES
from nutgraf.tasks.stage import (
    Pass,
    StageResult,
    TopicKey,
    add_edition_date,
    build_lookup,
    split_by_topic,
)
from nutgraf.tasks.stages.compose import index_drafts, index_failed_drafts
from nutgraf.tasks.topic_table import (
    BoilerplateSpans,
    join_topic_articles,
    mask_boilerplate,
    select_boilerplate,
)

_INPUTS_VERSION = 5  # increment when the input tables of a shard change


class ThreadHistory(NamedTuple):
    """The summaries and article versions of a thread in earlier editions."""

    summaries: list[str]
    versions: list[str]


class DraftInput(NamedTuple):
    """The input of a topic's summary or, with `thread_history`, of its `whats_new`."""

    versions: list[str]
    boilerplate: BoilerplateSpans  # the spans in `versions`
    thread_history: ThreadHistory | None = None


DraftInputsByDay = Mapping[date, Mapping[str, DraftInput]]
"""Draft inputs by edition date and topic id."""


@dataclass
class Shard:
    label: str
    article_count: int
    drafts_key: str
    cached_drafts: CacheReference | None
    inputs: dict[str, CacheReference] = field(default_factory=dict)  # empty on a cache hit


@dataclass
class Drafts:
    """The drafts of one edition."""

    completed: list[DraftRow] = field(default_factory=list)
    failed: list[DraftRow] = field(default_factory=list)
    lineage: dict[str, Sequence[str]] = field(default_factory=dict)  # stage files by topic id


def build_whats_new_inputs(
    day: date,
    continuing_rows: Iterable[SummaryRow],
    prior_editions: PriorEditions,
    window_days: int,
    boilerplate: BoilerplateSpans,
) -> dict[str, DraftInput]:
    """Return the `whats_new` input of each topic in `continuing_rows`.

    A thread's history has its summaries in `prior_editions`, and its full articles from the last
    `window_days` days, because a repeated fact is not new even if no summary included it.
    """
    histories = defaultdict[str, ThreadHistory](lambda: ThreadHistory([], []))
    for prior_day, rows in prior_editions.items():
        for row in rows:
            if summary := row["summary"]:
                histories[row["thread_id"]].summaries.append(summary)
                if (day - prior_day).days <= window_days:
                    histories[row["thread_id"]].versions.extend(list_versions(row))
    return {
        row["topic_id"]: DraftInput(
            list_versions(row),
            select_boilerplate(boilerplate, list_versions(row)),
            histories[row["thread_id"]],
        )
        for row in continuing_rows
    }


def prepare_shards(
    cache: Cache, batches: Batches, inputs_by_day: DraftInputsByDay, stages_digest: str
) -> list[Shard]:
    """Partition the topics into shards, and write the inputs of each uncached shard."""
    draft_inputs = {
        TopicKey(day, topic_id): draft_input
        for day, topics in inputs_by_day.items()
        for topic_id, draft_input in topics.items()
    }
    article_counts = {topic: len(draft_inputs[topic].versions) for topic in draft_inputs}
    partitions = partition_topics(article_counts)
    shards, uncached_shards = [], []
    for shard_number, topics in enumerate(partitions, 1):
        label = format_date_range([topic.edition_date for topic in topics if topic.edition_date])
        if len(partitions) > 1:
            label += f", {shard_number} of {len(partitions)}"
        if draft_inputs[topics[0]].thread_history:
            label += ", what's new"
        inputs_key = compute_digest(
            _INPUTS_VERSION,
            [(str(topic.edition_date), topic.topic_id, draft_inputs[topic]) for topic in topics],
        )
        drafts_key = compute_digest(inputs_key, stages_digest)
        article_count = sum(article_counts[topic] for topic in topics)
        shard = Shard(label, article_count, drafts_key, cache.find_reference("drafts", drafts_key))
        shards.append(shard)
        if not shard.cached_drafts:
            uncached_shards.append((shard, inputs_key, topics))
    if not uncached_shards:
        return shards

    # Read once for all shards, because a large day's batch files each span every shard.
    uncached_topics = {topic for _, _, topics in uncached_shards for topic in topics}
    topic_tables = _read_input_tables(batches, inputs_by_day, uncached_topics)
    queries = cache.get_or_compute("queries", "none", lambda: StageResult(QUERIES.empty_table()))
    for shard, inputs_key, topics in uncached_shards:
        shard.inputs["queries"] = queries
        pass_name = Pass.WHATS_NEW if draft_inputs[topics[0]].thread_history else Pass.SUMMARY
        for name, tables in topic_tables.items():
            shard_tables = [tables[topic] for topic in topics]
            concatenate = partial(_concatenate_tables, shard_tables, pass_name)
            shard.inputs[name] = cache.get_or_compute(name, inputs_key, concatenate)
    return shards


def read_topic_articles(batches: Batches, topics: Mapping[str, DraftInput]) -> pa.Table:
    """Return the articles of `topics`, including superseded versions."""
    members = _locate_members(batches, topics)
    return _mask_topics(join_topic_articles(members, batches.read_articles(members)), topics)


def collect_shard_drafts(
    cache: Cache, shard_results: Sequence[tuple[Shard, CacheReference]]
) -> dict[date, Drafts]:
    """Group the shards' drafts by edition date.

    A shard with no failed topic is cached under its `drafts_key`, so that a later run skips all
    of its stages with one lookup.
    """
    drafts_by_day = defaultdict[date, Drafts](Drafts)
    for shard, reference in shard_results:
        result = cache.read_result(reference)
        for topic, draft in index_drafts(result).items():
            assert topic.edition_date
            drafts_by_day[topic.edition_date].completed.append(draft)
            drafts_by_day[topic.edition_date].lineage[topic.topic_id] = reference.lineage
        if result.failures:
            articles = cache.read_result(shard.inputs["articles"]).table
            for topic, draft in index_failed_drafts(articles, result).items():
                assert topic.edition_date
                drafts_by_day[topic.edition_date].failed.append(draft)
        elif not shard.cached_drafts:
            cache.write_result("drafts", shard.drafts_key, result, reference.lineage)
    return drafts_by_day


def format_date_range(days: Collection[date]) -> str:
    return " to ".join(map(str, sorted({min(days), max(days)})))


def _read_input_tables(
    batches: Batches, inputs_by_day: DraftInputsByDay, requested_topics: Collection[TopicKey]
) -> dict[str, dict[TopicKey, pa.Table]]:
    """Return the pipeline's input tables for `requested_topics`, by input name and topic."""
    members_by_day: dict[date, pd.DataFrame] = {}
    histories: dict[tuple[date, str], ThreadHistory] = {}
    for day, topics in inputs_by_day.items():
        day_inputs = {
            topic_id: draft_input
            for topic_id, draft_input in topics.items()
            if TopicKey(day, topic_id) in requested_topics
        }
        if day_inputs:
            members_by_day[day] = _locate_members(batches, day_inputs)
        for topic_id, draft_input in day_inputs.items():
            if draft_input.thread_history:
                histories[day, topic_id] = draft_input.thread_history

    articles = batches.read_articles(pd.concat(members_by_day.values(), ignore_index=True))
    tables = {
        "articles": {
            TopicKey(day, topic_id): add_edition_date(table, day)
            for day, members in members_by_day.items()
            for topic_id, table in split_by_topic(
                _mask_topics(join_topic_articles(members, articles), inputs_by_day[day])
            ).items()
        }
    }
    if histories:
        texts = _read_texts(
            batches, {version for history in histories.values() for version in history.versions}
        )
        tables["prior_texts"] = {
            TopicKey(day, topic_id): add_edition_date(
                _build_prior_texts(topic_id, history, texts), day
            )
            for (day, topic_id), history in histories.items()
        }
    return tables


def _mask_topics(articles: pa.Table, topics: Mapping[str, DraftInput]) -> pa.Table:
    """Mask the boilerplate of `topics`, which belong to one edition."""
    boilerplate = {
        version: spans for topic in topics.values() for version, spans in topic.boilerplate.items()
    }
    return mask_boilerplate(articles, boilerplate)


def _locate_members(batches: Batches, topics: Mapping[str, DraftInput]) -> pd.DataFrame:
    versions = [version for draft_input in topics.values() for version in draft_input.versions]
    topic_ids = [topic_id for topic_id in topics for _ in topics[topic_id].versions]
    return batches.locate_versions(versions).assign(topic_id=topic_ids)


def _read_texts(batches: Batches, versions: Collection[str]) -> dict[str, str]:
    if not versions:
        return {}
    return build_lookup(batches.read_articles(batches.locate_versions(versions)), "version", "text")


def _build_prior_texts(
    topic_id: str, history: ThreadHistory, text_by_version: Mapping[str, str]
) -> pa.Table:
    texts = [*history.summaries, *map(text_by_version.get, dict.fromkeys(history.versions))]
    return pa.table([[topic_id] * len(texts), texts], schema=PRIOR_TEXTS)


def _concatenate_tables(tables: Sequence[pa.Table], pass_name: Pass) -> StageResult:
    return StageResult(pa.concat_tables(tables).combine_chunks(), pass_name=pass_name)
