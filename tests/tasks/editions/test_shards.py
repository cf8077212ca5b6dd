from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from nutgraf.tasks.editions.shards import MAX_SHARD_ARTICLES, partition_days, partition_topics
from nutgraf.tasks.stage import TopicKey

ARTICLE_COUNTS = st.integers(0, 150)
TOPIC_KEYS = st.builds(TopicKey, st.dates(), st.text())


@given(st.dictionaries(st.dates(date(2019, 1, 1), date(2019, 3, 1)), ARTICLE_COUNTS))
def test_partition_days_preserves_order_and_limits_multi_day_spans(article_counts):
    spans = partition_days(article_counts)
    assert [day for span in spans for day in span] == sorted(article_counts)
    assert all(
        len(span) == 1 or sum(map(article_counts.get, span)) <= MAX_SHARD_ARTICLES for span in spans
    )


@given(st.dictionaries(TOPIC_KEYS, ARTICLE_COUNTS), TOPIC_KEYS)
def test_partition_topics_changes_one_shard_for_late_article(article_counts, late_topic):
    original_shards = partition_topics(article_counts)
    updated_counts = article_counts | {late_topic: article_counts.get(late_topic, 0) + 1}
    updated_shards = partition_topics(updated_counts)
    assert sorted(topic for shard in original_shards for topic in shard) == sorted(article_counts)
    assert sum(shard not in updated_shards for shard in original_shards) <= 1
