"""An index of one topic's sentences by article and by id."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime

import pyarrow as pa

from nutgraf.models.text.edits import Span
from nutgraf.models.text.sentences import Sentence
from nutgraf.tasks.schemas import SentenceRow
from nutgraf.tasks.stage import get_column_values
from nutgraf.tasks.tables import read_rows


@dataclass(frozen=True)
class LocatedSentence:
    """A sentence row with its location in the topic's articles."""

    row: SentenceRow
    article_index: int
    sentence_index: int  # within the article, counting excluded sentences
    sentence: Sentence


class TopicSentences:
    """A topic's articles and sentences, indexed by article and by sentence id."""

    def __init__(self, articles: pa.Table, sentences: pa.Table) -> None:
        self.texts: list[str] = get_column_values(articles, "text")
        self.article_ids: list[str] = get_column_values(articles, "article_id")
        self.titles: list[str | None] = get_column_values(articles, "title")
        self.timestamps: list[str | None] = get_column_values(articles, "published")
        self.dates = [
            date.fromisoformat(timestamp[:10]) if timestamp else None
            for timestamp in self.timestamps
        ]
        self.sentences_by_article: dict[int, list[Sentence]] = defaultdict(list)
        self.sentence_by_id: dict[int, LocatedSentence] = {}
        versions = get_column_values(articles, "version")
        index_by_version = {version: index for index, version in enumerate(versions)}
        for row in read_rows(sentences, SentenceRow):
            quotations = tuple(Span(*quotation) for quotation in row.quotations)
            sentence = Sentence(Span(*row.span), row.paragraph, quotations)
            article_index = index_by_version[row.version]
            sentence_index = len(self.sentences_by_article[article_index])
            self.sentence_by_id[row.sentence_id] = LocatedSentence(
                row, article_index, sentence_index, sentence
            )
            self.sentences_by_article[article_index].append(sentence)

    def get_publication_days(self, article_index: int) -> float | None:
        """Return an article's time of publication in days since 1970, in local time."""
        if (timestamp := self.timestamps[article_index]) is None:
            return None
        return datetime.fromisoformat(timestamp).replace(tzinfo=UTC).timestamp() / 86_400

    def find_previous_sentence(self, sentence: LocatedSentence) -> LocatedSentence | None:
        """Return the nearest earlier sentence of the same article that is not boilerplate."""
        for distance in range(1, sentence.sentence_index + 1):
            if (
                previous_sentence := self.sentence_by_id[sentence.row.sentence_id - distance]
            ).row.is_story:
                return previous_sentence
        return None
