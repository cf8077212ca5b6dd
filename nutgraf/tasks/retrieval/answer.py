"""Answer a question by summarizing the relevant stored articles as one topic."""

import unicodedata
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

import pyarrow as pa

from nutgraf.config import EmbedSettings, Settings, compute_digest
from nutgraf.errors import InputError
from nutgraf.models.retrieval.query import extract_keywords, get_first_sentence
from nutgraf.sources.topics import Topic
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import add_date_column
from nutgraf.storage.records import replace_surrogates
from nutgraf.storage.search.index import Searcher, open_combined_index
from nutgraf.storage.store import Store
from nutgraf.tasks.pipeline import InMemoryPipeline, PipelineFactory, build_query_table
from nutgraf.tasks.retrieval.retrieve import retrieve_articles
from nutgraf.tasks.retrieval.search import iter_index_segments
from nutgraf.tasks.stages.compose import build_skipped_draft, build_summary_table, collect_drafts
from nutgraf.tasks.topic_table import TOPIC_ARTICLES

_MAX_QUESTION_CHARACTERS = 5000


@dataclass(frozen=True)
class Question:
    text: str
    first_date: date
    last_date: date

    @classmethod
    def from_text(
        cls, text: str, first_date: date | None = None, last_date: date | None = None
    ) -> Self:
        """Normalize and validate a question. An omitted date leaves that end unbounded."""
        text = unicodedata.normalize("NFC", replace_surrogates(text)).strip()
        if not text:
            raise InputError("The question is empty.")
        if len(text) > _MAX_QUESTION_CHARACTERS:
            raise InputError(
                f"The question has {len(text):,} characters: "
                f"expected at most {_MAX_QUESTION_CHARACTERS:,} characters."
            )
        if first_date and last_date and first_date > last_date:
            raise InputError(
                f"The date range ends on {last_date}, before it starts on {first_date}."
            )
        return cls(text, first_date or date.min, last_date or date.max)

    @property
    def topic_id(self) -> str:
        return f"ask-{compute_digest(self.text)[:8]}"

    def to_topic(self) -> Topic:
        """Use the first sentence as the title: the weight model takes a title and a description."""
        title_length = len(get_first_sentence(self.text))
        return Topic(
            topic_id=self.topic_id,
            query_title=self.text[:title_length],
            query_description=self.text[title_length:] or self.text,
        )


class RetrievalResult(NamedTuple):
    articles: pa.Table
    last_batch: int
    skipped_reason: str  # used only if `articles` is empty


def find_articles(
    store: Store, question: Question, embed_settings: EmbedSettings, *, repair_index: bool = False
) -> RetrievalResult:
    """Return the articles relevant to `question`.

    The store is only read, unless `repair_index` allows missing index segments to be written.
    """
    batches = Batches(store)
    first_date, last_date = question.first_date, question.last_date

    def build_empty_result(skipped_reason: str) -> RetrievalResult:
        return RetrievalResult(TOPIC_ARTICLES.empty_table(), batches.last_batch, skipped_reason)

    members = batches.select_period(first_date, last_date)
    if members.empty:
        dates = batches.list_dates()
        range_hint = f"; its articles run from {dates[0]} to {dates[-1]}" if dates else ""
        return build_empty_result(f"the store has no article in that range{range_hint}")
    if not any(extract_keywords(question.text)):
        return build_empty_result("the question names nothing to search for")
    members = members.drop_duplicates("version").assign(topic_id=question.topic_id)
    segments = iter_index_segments(store, batches, first_date, last_date, repair_index=repair_index)
    with open_combined_index(segments) as index:
        searcher = Searcher(index, first_date, last_date, set(members["version"].tolist()))
        articles = retrieve_articles(question.text, searcher, batches, members, embed_settings)
    range_qualifier = "" if (first_date, last_date) == (date.min, date.max) else " in that range"
    skipped_reason = f"no stored article{range_qualifier} bears on the question"
    return RetrievalResult(articles, batches.last_batch, skipped_reason)


def answer_question(
    question: Question,
    retrieval: RetrievalResult,
    settings: Settings,
    create_pipeline: PipelineFactory = InMemoryPipeline,
) -> pa.Table:
    """Return one summary row, with the question as headline and the newest article's `date`."""
    articles = retrieval.articles
    if len(articles):
        queries = build_query_table(articles, {question.topic_id: question.to_topic()})
        result = create_pipeline(articles, queries).compute_drafts(settings, is_question=True)
        [draft] = collect_drafts(articles, result)
    else:
        draft = build_skipped_draft(question.topic_id, articles, retrieval.skipped_reason)
    draft["headline"], draft["query"] = " ".join(question.text.split()), question.text
    newest_date = max(articles["date"].to_pylist(), default=None)
    return add_date_column(build_summary_table([draft], settings), newest_date)
