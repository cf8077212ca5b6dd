"""Rows of the published tables, as `pyarrow.Table.to_pylist` returns them.

`schemas.py` declares and documents the same columns.
"""

from datetime import date, datetime
from typing import Literal, TypedDict

SentenceKind = Literal["copied", "rewritten", "generated"]
SentenceRole = Literal["anchor", "addition", "event"]


class Citation(TypedDict):
    article_id: str
    version: str
    start: int
    end: int


class SummarySentence(TypedDict):
    text: str
    kind: SentenceKind
    citations: list[Citation]
    role: SentenceRole | None


class Claim(TypedDict):
    text: str
    source: str | None
    citations: list[Citation]


class Dispute(TypedDict):
    claims: list[Claim]


class TimelineEntry(TypedDict):
    date: date
    text: str
    kind: SentenceKind
    citations: list[Citation]


class ArticleReference(TypedDict):
    article_id: str
    version: str
    title: str | None
    url: str | None
    source: str | None
    published: str | None
    language: str | None


class ArticleRow(ArticleReference):
    updated: datetime | None
    topic_id: str | None
    text: str
    extra: str | None
    skipped_reason: str | None
    section: str | None


class DraftRow(TypedDict):
    """A topic's summary before it is ranked and linked to a thread."""

    topic_id: str
    headline: str
    query: str | None
    summary: str | None
    sentences: list[SummarySentence]
    skipped_reason: str | None
    articles: list[ArticleReference]
    disputes: list[Dispute] | None


class SummaryRow(DraftRow):
    thread_id: str
    rank: int
    article_count: int
    whats_new: str | None
    whats_new_sentences: list[SummarySentence] | None
    method: str
    settings_digest: str
    language: str | None
    section: str | None
    timeline: list[TimelineEntry] | None
