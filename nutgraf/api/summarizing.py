"""Summarize articles in memory, without a store or a Prefect server."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from nutgraf.api.arguments import AnyPath, build_overrides
from nutgraf.api.frames import ArticleInput, convert_to_data_frame, read_records
from nutgraf.config import Overrides, Settings
from nutgraf.errors import InputError
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.topics import Topic, read_topics
from nutgraf.storage.editions import add_date_column
from nutgraf.storage.records import Article, Reject, replace_surrogates
from nutgraf.tasks.ingestion.topic_articles import build_topic_articles


def summarize(
    articles: ArticleInput,
    *,
    query: str | None = None,
    query_description: str | None = None,
    topics: AnyPath | None = None,
    group: bool | None = None,
    min_articles: int | None = None,
    method: str | None = None,
    words: int | None = None,
    config: AnyPath | Overrides | None = None,
    columns: Mapping[str, str] | None = None,
    day_order: str | None = None,
    encoding: str | None = None,
    explain: bool = False,
) -> pd.DataFrame:
    """Summarize articles, regardless of their dates, and return one row for each topic.

    Args:
        articles: Rows with a `text` column, as a pandas or Polars frame, an Arrow table or a list
            of dicts; or files, directories, globs and URLs.
        query: The subject of every summary.
        query_description: A longer description of the query.
        topics: A JSON Lines, DUC or TAC file of queries by `topic_id`, which override `query`.
        group: Whether articles without a `topic_id` are grouped by event or form one topic.
            By default they are grouped unless there is a query.
        min_articles: Topics with fewer articles get a `skipped_reason` and no summary.
        method: The name of a settings preset.
        words: The maximum word count of a summary; 100 by default.
        config: A TOML settings file, or a dict with the same structure.
        columns: The source column of each field with a non-standard name: {"text": "story_body"}.
        day_order: "dmy" or "mdy", for dates such as 03/04/2020.
        encoding: The encoding of text files, if it is not UTF-8, UTF-16 or cp1252.
        explain: Add an `explanation` column with the scores of selected and rejected sentences.

    Raises:
        nutgraf.errors.NutgrafError: The input or the settings are invalid.
    """
    overrides = build_overrides(config, method=method, words=words, min_articles=min_articles)
    settings = Settings.from_overrides(overrides)
    options = InputOptions.from_arguments(columns, day_order, encoding)
    return convert_to_data_frame(
        summarize_to_table(
            articles, settings, query, query_description, topics, options, group, explain
        )
    )


def summarize_to_table(
    articles: ArticleInput,
    settings: Settings,
    query: str | None,
    query_description: str | None,
    topics: AnyPath | None,
    options: InputOptions = DEFAULT_INPUT_OPTIONS,
    group: bool | None = None,
    explain: bool = False,
) -> pa.Table:
    """Return the rows of `summarize` as an Arrow table. `date` is the newest article's date."""
    from nutgraf.tasks.explain import explain_topics
    from nutgraf.tasks.pipeline import summarize_topics

    listed_topics = {} if topics is None else read_topics(topics)
    records = read_records(articles, settings.timezone, options)
    query, query_description = (
        replace_surrogates(query or ""),
        replace_surrogates(query_description or ""),
    )
    if group is None:
        group = not (query or query_description)
    table = build_topic_articles(
        _assign_listed_topics(records, listed_topics.values()), options, settings if group else None
    )
    topic_ids = set(table["topic_id"].to_pylist())
    if topics is not None and topic_ids.isdisjoint(listed_topics):
        raise InputError(
            f"No topic_id in {topics} matches an article's topic_id, such as {min(topic_ids)!r}."
        )
    queries = {
        topic_id: Topic(topic_id=topic_id, query_title=query, query_description=query_description)
        for topic_id in topic_ids
    }
    queries |= {
        topic_id: topic
        for topic_id, topic in listed_topics.items()
        if topic.query_title or topic.query_description
    }
    newest_date = max(table["date"].drop_null().to_pylist(), default=None)
    build_summaries = explain_topics if explain else summarize_topics
    return add_date_column(build_summaries(table, queries, settings), newest_date)


def _assign_listed_topics(
    records: Iterable[Article | Reject], topics: Iterable[Topic]
) -> Iterator[Article | Reject]:
    """Assign each article without a `topic_id` to every topic whose `article_ids` lists it."""
    topic_ids_by_article: dict[str, list[str]] = {}
    for topic in topics:
        for article_id in topic.article_ids or []:
            topic_ids_by_article.setdefault(article_id, []).append(topic.topic_id)
    for record in records:
        if (
            isinstance(record, Article)
            and not record.topic_id
            and record.article_id in topic_ids_by_article
        ):
            yield from (
                replace(record, topic_id=topic_id)
                for topic_id in topic_ids_by_article[record.article_id]
            )
        else:
            yield record
