"""Compose each topic's draft, and rank the drafts into the summary table."""

import logging
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.config import Settings
from nutgraf.models.text.language import is_english
from nutgraf.models.text.outlets import get_outlet_name
from nutgraf.skip_reasons import SkipReason
from nutgraf.storage.rows import (
    ArticleReference,
    Claim,
    Dispute,
    DraftRow,
    SentenceRole,
    SummaryRow,
    SummarySentence,
)
from nutgraf.storage.schemas import ARTICLE_REFERENCE, SUMMARIES
from nutgraf.tasks.schemas import (
    AnchorRow,
    ClaimRow,
    CompositionRow,
    FocusRow,
    HeadlineRow,
    SelectionRow,
)
from nutgraf.tasks.stage import (
    EDITION_DATE,
    Stage,
    StageResult,
    TopicKey,
    get_column_values,
    split_by_topic,
    split_by_topic_key,
)
from nutgraf.tasks.stages.focus import extract_headlines
from nutgraf.tasks.tables import read_rows

_Passage = tuple[SentenceRole | None, list[SelectionRow]]

log = logging.getLogger(__name__)


def compose_draft(
    max_words: int,
    *,
    articles: pa.Table,
    focus: pa.Table,
    headline: pa.Table,
    candidates: pa.Table,
    selection: pa.Table,
    claims: pa.Table | None = None,
    shortlist: pa.Table | None = None,
) -> list[CompositionRow]:
    """Build a topic's draft from `selection`; passage selection adds `claims` and `shortlist`."""
    [focus_row], selected_rows = read_rows(focus, FocusRow), read_rows(selection, SelectionRow)
    skipped_reason = None
    if not selected_rows:
        skipped_reason = _find_skip_reason(articles, candidates).format_message(max_words=max_words)
    passages: list[_Passage] = [(None, selected_rows)]
    if shortlist is not None:
        passages = list(_split_passages(selected_rows, shortlist, candidates))
    draft = CompositionRow(
        headline=read_rows(headline, HeadlineRow)[0].headline,
        query=focus_row.query,
        summary="\n\n".join(" ".join(row.text for row in rows) for _, rows in passages) or None,
        sentences=[
            SummarySentence(text=row.text, kind=row.kind, citations=row.citations, role=role)
            for role, rows in passages
            for row in rows
        ],
        skipped_reason=skipped_reason,
        fallback_count=sum(row.fell_back for row in selected_rows),
        articles=_read_article_references(articles),
        disputes=None if claims is None else _group_claims(read_rows(claims, ClaimRow)),
    )
    return [draft]


def _split_passages(
    selected_rows: list[SelectionRow], shortlist: pa.Table, candidates: pa.Table
) -> Iterator[_Passage]:
    """Yield each run of sentences from one article, with its role."""
    event_flags = {
        row.sentence_id: row.is_separate_event or row.is_parallel_event
        for row in read_rows(shortlist, AnchorRow)
    }
    sentence_ids = get_column_values(candidates, "sentence_id")
    for version, group in groupby(selected_rows, lambda row: row.citations[0]["version"]):
        rows = list(group)
        if version == selected_rows[0].citations[0]["version"]:
            yield "anchor", rows
        else:
            yield "event" if event_flags[sentence_ids[rows[0].candidate_id]] else "addition", rows


def _group_claims(claims: list[ClaimRow]) -> list[Dispute]:
    return [
        Dispute(
            claims=[
                Claim(text=row.text, source=row.source, citations=row.citations) for row in rows
            ]
        )
        for _, rows in groupby(claims, lambda row: row.dispute_index)
    ]


def _find_skip_reason(articles: pa.Table, candidates: pa.Table) -> SkipReason:
    """Return the cause of an empty selection."""
    if len(candidates):
        return SkipReason.NO_SENTENCE_FITS
    texts = [text for text in get_column_values(articles, "text") if text.strip()]
    if not texts:
        return SkipReason.NO_TEXT
    if any(map(is_english, texts)):
        return SkipReason.NO_STANDALONE_SENTENCE
    return SkipReason.NOT_ENGLISH


def collect_drafts(articles: pa.Table, result: StageResult) -> list[DraftRow]:
    """Return a draft for every topic of `articles`, including topics in `result.failures`."""
    return [*index_drafts(result).values(), *index_failed_drafts(articles, result).values()]


def index_drafts(result: StageResult) -> dict[TopicKey, DraftRow]:
    """Return the rows of the compose stage's `result` by topic key."""
    return {
        TopicKey(row.pop(EDITION_DATE, None), row["topic_id"]): row
        for row in result.table.to_pylist()
    }


def index_failed_drafts(articles: pa.Table, result: StageResult) -> dict[TopicKey, DraftRow]:
    """Return a skipped draft for each topic in `result.failures`, by topic key."""
    return {
        key: build_skipped_draft(key.topic_id, topic_articles, result.failures[key])
        for key, topic_articles in split_by_topic_key(articles).items()
        if key in result.failures
    }


def build_skipped_draft(topic_id: str, articles: pa.Table, skipped_reason: str) -> DraftRow:
    return DraftRow(
        topic_id=topic_id,
        headline=next(iter(extract_headlines(articles).values()), topic_id),
        query=None,
        summary=None,
        sentences=[],
        skipped_reason=skipped_reason,
        articles=_read_article_references(articles),
        disputes=None,
    )


def split_small_topics(articles: pa.Table, min_articles: int) -> tuple[pa.Table, list[DraftRow]]:
    """Return the articles of topics that reach `min_articles`, and skipped drafts for the rest."""
    skipped_reason = SkipReason.TOO_FEW_ARTICLES.format_message(min_articles=min_articles)
    skipped_drafts = [
        build_skipped_draft(topic_id, topic_articles, skipped_reason)
        for topic_id, topic_articles in split_by_topic(articles).items()
        if len(topic_articles) < min_articles
    ]
    skipped_ids = pa.array([draft["topic_id"] for draft in skipped_drafts], pa.string())
    return articles.filter(~pc.field("topic_id").isin(skipped_ids)), skipped_drafts


def build_summary_table(drafts: Iterable[DraftRow], settings: Settings) -> pa.Table:
    """Rank the drafts by outlet count and then by article count, with skipped topics last."""
    ranked_drafts = sorted(
        drafts,
        key=lambda draft: (
            not draft["sentences"],
            -_count_outlets(draft),
            -len(draft["articles"]),
            draft["topic_id"],
        ),
    )
    if settings.generate.generator:
        log.info(
            "Of %d sentences, %d failed the check after generation and were replaced by their "
            "source sentences.",
            sum(len(draft["sentences"]) for draft in ranked_drafts),
            # Only drafts from the compose stage have this column.
            sum(cast("int", draft.get("fallback_count", 0)) for draft in ranked_drafts),
        )
    settings_digest = settings.compute_settings_digest()
    rows = [
        SummaryRow(
            **draft,
            thread_id=draft["topic_id"],
            rank=rank,
            article_count=len(draft["articles"]),
            whats_new=None,
            whats_new_sentences=None,
            method=settings.method,
            settings_digest=settings_digest,
            language=None,
            section=None,
            timeline=None,
        )
        for rank, draft in enumerate(ranked_drafts, 1)
    ]
    return pa.Table.from_pylist(rows, SUMMARIES)


def _count_outlets(draft: DraftRow) -> int:
    """Count distinct outlets. Each article without a known outlet counts as one."""
    return len(
        {
            get_outlet_name(article["source"], article["url"]) or article["version"]
            for article in draft["articles"]
        }
    )


def _read_article_references(articles: pa.Table) -> list[ArticleReference]:
    return list(articles.select(ARTICLE_REFERENCE.names).to_pylist())


COMPOSE = Stage("compose", 3, CompositionRow, compose_draft, lambda settings: settings.words)
