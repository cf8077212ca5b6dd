"""Partition days into spans, and a span's topics into shards.

A partition with too many articles is split in two, by the bits of its day ordinals or topic
digests. A late article therefore changes only the shard that contains its topic.
"""

from collections.abc import Callable, Mapping
from datetime import date
from typing import TypeVar

from nutgraf.config import compute_digest
from nutgraf.tasks.stage import TopicKey

T = TypeVar("T", date, TopicKey)

MAX_SHARD_ARTICLES = 128
"""Large enough to amortize a shard's tasks and files, and small enough to use every core."""


def partition_days(article_counts: Mapping[date, int]) -> list[list[date]]:
    """Return spans of adjacent days in date order. Only a one-day span can exceed the limit."""
    return _partition_by_prefix(article_counts, date.toordinal)


def partition_topics(article_counts: Mapping[TopicKey, int]) -> list[list[TopicKey]]:
    """Return the topics of each shard. Only a one-topic shard can exceed the limit."""
    return _partition_by_prefix(article_counts, _hash_topic)


def _hash_topic(topic: TopicKey) -> int:
    return int(compute_digest(f"{topic.edition_date} {topic.topic_id}"), 16)


def _partition_by_prefix(
    article_counts: Mapping[T, int], get_code: Callable[[T], int]
) -> list[list[T]]:
    codes = {item: get_code(item) for item in article_counts}

    def split_items(items: list[T]) -> list[list[T]]:
        if len(items) == 1 or sum(article_counts[item] for item in items) <= MAX_SHARD_ARTICLES:
            return [sorted(items)]
        highest_differing_bit = (codes[items[0]] ^ codes[items[-1]]).bit_length() - 1
        split_index = sum(not codes[item] >> highest_differing_bit & 1 for item in items)
        return split_items(items[:split_index]) + split_items(items[split_index:])

    return split_items(sorted(codes, key=codes.__getitem__)) if codes else []
