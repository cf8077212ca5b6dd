"""Find the editions that are due, then plan, assemble, link and publish each one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from operator import itemgetter
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from nutgraf.config import Settings, compute_digest
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import Editions, Provenance
from nutgraf.storage.rows import DraftRow, SummaryRow
from nutgraf.storage.schemas import SUMMARIES
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.editions.boilerplate import BOILERPLATE_VERSION, load_boilerplate_spans
from nutgraf.tasks.editions.group import (
    assign_stable_topic_ids,
    compute_grouping_digest,
    fill_topic_ids,
    group_articles,
)
from nutgraf.tasks.editions.history import History
from nutgraf.tasks.editions.lineage import StagePathsByTopic, write_lineage
from nutgraf.tasks.editions.shard_io import (
    DraftInput,
    Drafts,
    build_whats_new_inputs,
    read_topic_articles,
)
from nutgraf.tasks.editions.threads import (
    THREADS_VERSION,
    compute_outline_digest,
    find_threads,
    locate_edition_members,
)
from nutgraf.tasks.editions.vectors import GROUP_VERSION, load_article_vectors
from nutgraf.tasks.pipeline import compute_pipeline_key
from nutgraf.tasks.stage import StageResult, build_lookup
from nutgraf.tasks.stages.compose import build_summary_table, split_small_topics
from nutgraf.tasks.topic_table import select_boilerplate


class EditionPlan(NamedTuple):
    """An edition's topics, before they are summarized."""

    draft_inputs: dict[str, DraftInput]
    skipped_drafts: list[DraftRow]  # topics with fewer than `min_articles` articles
    merged_topics: dict[str, str]
    is_cached: bool  # true if no grouping was computed


class SummarizedEdition(NamedTuple):
    """An edition whose topics are summarized but not linked to threads."""

    rows: list[SummaryRow]
    provenance: Provenance
    merged_topics: Mapping[str, str]  # maps a published topic id to the id that replaces it
    lineage: StagePathsByTopic | None = None  # None if `rows` are already published


class LinkedEdition(NamedTuple):
    """An edition that is complete except for its `whats_new` columns."""

    rows: list[SummaryRow]
    provenance: Provenance
    whats_new_inputs: dict[str, DraftInput]
    is_cached: bool
    lineage: StagePathsByTopic | None  # of the summaries


@dataclass(frozen=True)
class PublishedEdition:
    """The result of a publication. The field names are keys in the store's run records."""

    date: date
    url: str
    topics: int
    skipped: int
    failed: int
    written: bool  # false if the stored edition was identical or included a later batch


class DueEditions(NamedTuple):
    stale: list[date]  # missing, built from different articles, or with a failed topic
    outdated: list[date]  # built with different settings or stage versions


def compute_stages_digest(settings: Settings) -> str:
    """Return a digest of the code versions, models and files that an edition depends on."""
    return compute_digest(
        BOILERPLATE_VERSION, GROUP_VERSION, THREADS_VERSION, compute_pipeline_key(settings)
    )


def find_due_editions(
    batches: Batches,
    history: History,
    settings: Settings,
    first_day: date = date.min,
    last_day: date = date.max,
) -> DueEditions:
    due_editions = DueEditions([], [])
    current_digests = (settings.compute_settings_digest(), compute_stages_digest(settings))
    stored_days = history.dates.union(batches.list_dates())
    days = sorted(day for day in stored_days if first_day <= day <= last_day)
    # Convert the records once, because a data frame for each day takes seconds in a large store.
    members = _list_members(batches.select_window(date.max, date.max.toordinal()))

    def compute_window_digest(day: date, day_count: int) -> str:
        window_start = date.fromordinal(max(day.toordinal() - day_count + 1, 1))
        start = bisect_left(members, str(window_start), key=itemgetter(2))
        end = bisect_right(members, str(day), key=itemgetter(2))
        return compute_digest(sorted(members[start:end]))

    for day, provenance in zip(days, history.read_provenances(days), strict=True):
        if (
            not provenance
            or provenance.failed_topics
            or provenance.articles_digest != compute_window_digest(day, provenance.days)
        ):
            due_editions.stale.append(day)
        elif (provenance.settings_digest, provenance.stages_digest) != current_digests:
            due_editions.outdated.append(day)
    return due_editions


def plan_edition(
    cache: Cache, batches: Batches, history: History, day: date, settings: Settings
) -> EditionPlan:
    """Return the topics of the edition of `day`, grouping articles that have no `topic_id`."""
    members, merged_topics, is_cached = batches.select_window(day, settings.days), {}, True
    boilerplate = load_boilerplate_spans(cache, batches, members)
    unassigned_members = members[members["topic_id"].isna()]
    if len(unassigned_members):

        def compute_groups() -> StageResult:
            vectors = load_article_vectors(cache, batches, unassigned_members, boilerplate)
            return StageResult(group_articles(settings, unassigned_members, vectors))

        key = compute_digest(
            compute_grouping_digest(settings),
            _compute_members_digest(unassigned_members),
            select_boilerplate(boilerplate, unassigned_members["version"]),
        )
        reference = cache.get_or_compute("group", key, compute_groups)
        assignment = assign_stable_topic_ids(
            cache.read_result(reference).table,
            history.read_rows(day),
            set(members["topic_id"].dropna()),
        )
        members = fill_topic_ids(members, assignment)
        merged_topics, is_cached = assignment.merged_topics, reference.cached
    versions_by_topic = defaultdict[str, list[str]](list)
    for topic_id, version in sorted(zip(members["topic_id"], members["version"], strict=True)):
        versions_by_topic[topic_id].append(version)
    draft_inputs = {
        topic_id: DraftInput(versions, select_boilerplate(boilerplate, versions))
        for topic_id, versions in versions_by_topic.items()
    }
    small_topics = {
        topic_id: draft_inputs.pop(topic_id)
        for topic_id in list(draft_inputs)
        if len(draft_inputs[topic_id].versions) < settings.min_articles
    }
    skipped_drafts: list[DraftRow] = []
    if small_topics:
        articles = read_topic_articles(batches, small_topics)
        _, skipped_drafts = split_small_topics(articles, settings.min_articles)
    return EditionPlan(draft_inputs, skipped_drafts, merged_topics, is_cached)


def assemble_edition(
    batches: Batches,
    day: date,
    plan: EditionPlan,
    drafts: Drafts,
    settings: Settings,
    stages_digest: str,
) -> SummarizedEdition:
    provenance = Provenance(
        last_batch=batches.last_batch,
        articles_digest=_compute_members_digest(batches.select_window(day, settings.days)),
        days=settings.days,
        settings_digest=settings.compute_settings_digest(),
        stages_digest=stages_digest,
        failed_topics=len(drafts.failed),
    )
    table = build_summary_table([*plan.skipped_drafts, *drafts.completed, *drafts.failed], settings)
    return SummarizedEdition(table.to_pylist(), provenance, plan.merged_topics, drafts.lineage)


def link_edition(
    cache: Cache,
    batches: Batches,
    history: History,
    day: date,
    edition: SummarizedEdition,
    settings: Settings,
) -> LinkedEdition:
    """Set each row's `thread_id`, and add the edition to `history` for linking later days."""
    prior_editions = history.read_prior_editions(day)
    reference = find_threads(cache, batches, day, edition.rows, prior_editions, settings.threads)
    links = cache.read_result(reference).table
    thread_by_topic = build_lookup(links, "topic_id", "thread_id")
    is_continuation = build_lookup(links, "topic_id", "is_continuation")
    rows: list[SummaryRow] = [
        {**row, "thread_id": thread_by_topic[row["topic_id"]]} for row in edition.rows
    ]
    provenance = replace(
        edition.provenance,
        outline_digest=compute_outline_digest(rows),
        history_digest=history.compute_history_digest(day),
        merges=_compute_merges(history, day, thread_by_topic, edition.merged_topics),
    )
    continuing_rows = [row for row in rows if row["summary"] and is_continuation[row["topic_id"]]]
    whats_new_inputs = {}
    if continuing_rows:
        boilerplate = load_boilerplate_spans(cache, batches, locate_edition_members(batches, rows))
        whats_new_inputs = build_whats_new_inputs(
            day, continuing_rows, prior_editions, settings.threads.days, boilerplate
        )
    history.add_edition(day, rows, provenance)
    return LinkedEdition(rows, provenance, whats_new_inputs, reference.cached, edition.lineage)


def publish_edition(
    cache: Cache, editions: Editions, day: date, edition: LinkedEdition, whats_new_drafts: Drafts
) -> PublishedEdition:
    """Fill the `whats_new` columns from `whats_new_drafts`, and write the edition and lineage."""
    draft_by_topic = {draft["topic_id"]: draft for draft in whats_new_drafts.completed}
    rows = [_add_whats_new(row, draft_by_topic.get(row["topic_id"])) for row in edition.rows]
    table = pa.Table.from_pylist(rows, SUMMARIES)
    failed_count = edition.provenance.failed_topics + len(whats_new_drafts.failed)
    provenance = replace(edition.provenance, failed_topics=failed_count)
    was_written = editions.publish(day, table, provenance)
    write_lineage(cache, editions, day, provenance, edition.lineage, whats_new_drafts.lineage)
    skipped_count = table["summary"].null_count
    return PublishedEdition(
        day, editions.get_url(day), len(table), skipped_count, failed_count, was_written
    )


def _add_whats_new(row: SummaryRow, draft: DraftRow | None) -> SummaryRow:
    if draft is None:
        return {**row, "whats_new": None, "whats_new_sentences": None}
    return {**row, "whats_new": draft["summary"] or "", "whats_new_sentences": draft["sentences"]}


def _compute_merges(
    history: History,
    day: date,
    thread_by_topic: Mapping[str, str],
    merged_topics: Mapping[str, str],
) -> list[tuple[str, str, str]]:
    """Return (kind, old_id, new_id) for each id that only an earlier revision of `day` has."""
    redirects = {("topic", old_id): new_id for old_id, new_id in merged_topics.items()}
    for row in history.read_rows(day):
        if thread_id := thread_by_topic.get(merged_topics.get(row["topic_id"], row["topic_id"])):
            redirects["thread", row["thread_id"]] = thread_id
    current_ids = {("topic", topic_id) for topic_id in thread_by_topic}
    current_ids |= {("thread", thread_id) for thread_id in thread_by_topic.values()}
    redirects = {key: new_id for key, new_id in redirects.items() if key not in current_ids}
    provenance = history.read_provenance(day)
    for kind, old_id, new_id in provenance.merges if provenance else ():
        if (kind, old_id) not in current_ids:
            redirects.setdefault((kind, old_id), redirects.get((kind, new_id), new_id))
    return sorted((kind, old_id, new_id) for (kind, old_id), new_id in redirects.items())


def _compute_members_digest(members: pd.DataFrame) -> str:
    return compute_digest(sorted(_list_members(members)))


def _list_members(members: pd.DataFrame) -> list[tuple[str, str, str]]:
    """Return the topic id, version and ISO date of each of `members`."""
    topic_ids, versions = members["topic_id"].fillna("").tolist(), members["version"].tolist()
    days = pa.array(members["date"], pa.date32()).cast(pa.string()).to_pylist()
    return list(zip(topic_ids, versions, days, strict=True))
