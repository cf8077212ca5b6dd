"""Articles with reference summaries, for evaluation and training."""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.config import Settings
from nutgraf.errors import InputError
from nutgraf.models.scoring.weight_training import TrainingExample
from nutgraf.models.text.tokens import WORD_PATTERN
from nutgraf.sources.discovery import find_files
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.topics import Topic, read_topics
from nutgraf.tasks.ingestion.topic_articles import build_topic_articles
from nutgraf.tasks.ingestion.validation import read_files
from nutgraf.tasks.pipeline import build_query_table
from nutgraf.tasks.stage import StageResult, get_column_values, split_by_topic
from nutgraf.tasks.stages.segment import SEGMENT
from nutgraf.tasks.stages.weigh import build_topic_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    articles: pa.Table
    topics: dict[str, Topic]

    @classmethod
    def from_files(
        cls,
        articles: str | os.PathLike[str],
        topics: str | os.PathLike[str],
        options: InputOptions = DEFAULT_INPUT_OPTIONS,
    ) -> Self:
        """Read a corpus, keeping the topics that have both articles and references."""
        topics_by_id = read_topics(topics)
        records = read_files(find_files([articles]), "UTC", options)
        corpus = cls(build_topic_articles(records, options), topics_by_id)
        topic_ids = set(get_column_values(corpus.articles, "topic_id"))
        usable_ids = {
            topic_id
            for topic_id in topic_ids & topics_by_id.keys()
            if "".join(topics_by_id[topic_id].references or []).strip()
        }
        if not usable_ids:
            raise InputError(
                f"No topic of the articles, such as {min(topic_ids)!r}, has references in {topics}."
            )
        if excluded_ids := (topic_ids | topics_by_id.keys()) - usable_ids:
            log.warning(
                "Topics excluded for missing articles or references: %d, such as %s.",
                len(excluded_ids),
                min(excluded_ids),
            )
        return corpus.select_topics(usable_ids)

    def select_topics(self, topic_ids: Collection[str]) -> Self:
        articles = self.articles.filter(pc.field("topic_id").isin(list(topic_ids)))
        return type(self)(
            articles, {topic_id: self.topics[topic_id] for topic_id in sorted(topic_ids)}
        )

    def get_references(self) -> dict[str, list[str]]:
        return {
            topic_id: list(filter(str.strip, topic.references or []))
            for topic_id, topic in self.topics.items()
        }

    def get_article_texts(self) -> dict[str, list[str]]:
        return {
            topic_id: get_column_values(topic_articles, "text")
            for topic_id, topic_articles in split_by_topic(self.articles).items()
        }

    def build_training_examples(self) -> dict[str, TrainingExample]:
        """Return a training example for each topic whose sentences contain a word."""
        examples, references = {}, self.get_references()
        for topic_id, topic_articles in split_by_topic(self.articles).items():
            sentences = SEGMENT.run_topics(
                Settings(), {"articles": StageResult(topic_articles)}
            ).table
            text = build_topic_text(
                topic_articles, sentences, build_query_table(topic_articles, self.topics)
            )
            if any(map(WORD_PATTERN.search, text.sentences)):
                examples[topic_id] = TrainingExample(text, references[topic_id])
        return examples
