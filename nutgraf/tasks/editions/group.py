"""Group the articles that have no `topic_id` by event, and assign stable topic ids."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nutgraf.config import Settings, compute_digest
from nutgraf.models.grouping.events import group_events
from nutgraf.storage.rows import DraftRow
from nutgraf.tasks.editions.schemas import GROUPS
from nutgraf.tasks.editions.vectors import GROUP_VERSION, to_sparse_matrices
from nutgraf.tasks.stage import get_column_values

_GENERATED_ID_PATTERN = re.compile(r"t-[0-9a-f]{12}")


class TopicAssignment(NamedTuple):
    topic_by_version: dict[str, str]
    merged_topics: dict[str, str]  # maps a published topic id to the id that it was merged into


def compute_grouping_digest(settings: Settings) -> str:
    """Return a digest of the code version and the settings that grouping depends on."""
    return compute_digest(GROUP_VERSION, settings.group.threshold)


def group_articles(settings: Settings, members: pd.DataFrame, vectors: pa.Table) -> pa.Table:
    """Group `members` by event. A group's id is derived from the key of its earliest article."""
    if members.empty:
        return GROUPS.empty_table()
    version_index = pd.Index(get_column_values(vectors, "version"))
    articles = vectors.take(version_index.get_indexer(pd.Index(members["version"])))
    articles = articles.append_column("key", pa.array(members["key"], pa.string()))
    articles = articles.append_column("date", pa.array(members["date"], pa.date32()))
    articles = articles.sort_by([(name, "ascending") for name in ("date", "published", "key")])

    day_ordinals = np.array(
        [day.toordinal() if day else np.nan for day in get_column_values(articles, "date")]
    )
    matrices = to_sparse_matrices(articles)
    labels = group_events(*matrices, day_ordinals, settings.group.threshold).tolist()
    id_by_label: dict[int, str] = {}
    for label, article_key in zip(labels, get_column_values(articles, "key"), strict=True):
        id_by_label.setdefault(label, generate_topic_id(article_key))
    topic_ids = [id_by_label[label] for label in labels]
    return articles.select(GROUPS.names[1:]).add_column(0, "topic_id", [topic_ids])


def assign_stable_topic_ids(
    groups: pa.Table, published_rows: Iterable[DraftRow], supplied_ids: Collection[str]
) -> TopicAssignment:
    """Assign each published topic's id to the group that contains most of its articles.

    `supplied_ids` are the topic ids from the user's input, which no group may receive.
    """
    group_ids, versions, sources, article_ids = (
        get_column_values(groups, name) for name in ("topic_id", "version", "source", "article_id")
    )
    group_by_article = dict(zip(zip(sources, article_ids, strict=True), group_ids, strict=True))
    published_topics = [
        row
        for row in published_rows
        if is_generated_id(row["topic_id"]) and row["topic_id"] not in supplied_ids
    ]
    overlap_counts = Counter(
        (topic["topic_id"], group_by_article[article["source"], article["article_id"]])
        for topic in published_topics
        for article in topic["articles"]
        if (article["source"], article["article_id"]) in group_by_article
    )
    topic_by_group: dict[str, str] = {}
    largest_overlap_group: dict[str, str] = {}
    retained_ids = set[str]()
    for published_id, group_id in sorted(
        overlap_counts, key=lambda pair: (-overlap_counts[pair], pair[0] != pair[1], pair)
    ):
        largest_overlap_group.setdefault(published_id, group_id)
        if group_id not in topic_by_group and published_id not in retained_ids:
            topic_by_group[group_id] = published_id
            retained_ids.add(published_id)
    used_ids = {*supplied_ids, *(topic["topic_id"] for topic in published_topics)}
    for group_id in sorted(set(group_ids) - topic_by_group.keys()):
        topic_id = group_id
        # The id collides if the group's earliest article was split from a published topic.
        while topic_id in used_ids:
            topic_id = generate_topic_id(topic_id)
        topic_by_group[group_id] = topic_id
        used_ids.add(topic_id)
    return TopicAssignment(
        topic_by_version={
            version: topic_by_group[group_id]
            for version, group_id in zip(versions, group_ids, strict=True)
        },
        merged_topics={
            published_id: topic_by_group[group_id]
            for published_id, group_id in largest_overlap_group.items()
            if published_id not in retained_ids
        },
    )


def fill_topic_ids(members: pd.DataFrame, assignment: TopicAssignment) -> pd.DataFrame:
    """Return `members` with each null `topic_id` replaced by its id in `assignment`."""
    assigned_ids = members["version"].map(assignment.topic_by_version)
    return members.assign(topic_id=members["topic_id"].astype(object).fillna(assigned_ids))


def generate_topic_id(*seed: object) -> str:
    return f"t-{compute_digest(*seed)[:12]}"


def is_generated_id(topic_id: str) -> bool:
    return _GENERATED_ID_PATTERN.fullmatch(topic_id) is not None
