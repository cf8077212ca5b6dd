"""The row types of the tables that pass between stages.

Each table also has a leading `topic_id` column, by which it is sorted. After changing a field,
increment `_FORMAT_VERSION` in `cache.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nutgraf.models.passages.scorer import SentenceScores
from nutgraf.storage.rows import ArticleReference, Citation, Dispute, SentenceKind, SummarySentence
from nutgraf.storage.schemas import ARTICLE_REFERENCE, CITATION, DISPUTE, SENTENCE
from nutgraf.tasks.tables import build_schema

Boolean = Annotated[bool, pa.bool_()]
Int32 = Annotated[int, pa.int32()]
Float64 = Annotated[float, pa.float64()]
OptionalFloat32 = Annotated[float | None, pa.float32()]
String = Annotated[str, pa.string()]
OptionalString = Annotated[str | None, pa.string()]
StringList = Annotated[list[str], pa.list_(pa.string())]
CitationList = Annotated[list[Citation], pa.list_(CITATION)]
EmbeddingRole = Literal["sentence", "title", "description"]


class ExclusionReason(StrEnum):
    """Why a sentence is excluded from selection. An excluded sentence is still used as context."""

    BOILERPLATE = "boilerplate"
    TRUNCATED = "truncated"  # incomplete, at the end of an excerpt
    DUPLICATE = "duplicate"  # repeated by a near-duplicate of an earlier article
    NOT_NOVEL = "not_novel"  # already reported in the topic's thread


@dataclass(frozen=True, slots=True)
class QueryRow:
    query_title: OptionalString
    query_description: OptionalString


@dataclass(frozen=True, slots=True)
class PriorTextRow:
    """An earlier summary or article of the topic's thread."""

    text: Annotated[str, pa.large_string()]


@dataclass(frozen=True, slots=True)
class SentenceRow:
    sentence_id: Int32  # consecutive within the topic, oldest article first
    version: String
    position: Int32  # index in its article, not counting boilerplate
    relative_position: Float64
    paragraph: Int32
    span: Annotated[Sequence[int], pa.list_(pa.int64())]
    quotations: Annotated[Sequence[Sequence[int]], pa.list_(pa.list_(pa.int64()))]
    text: String  # with whitespace collapsed
    exclusion_reason: Annotated[ExclusionReason | None, pa.string()]
    is_complete: Boolean  # has words, and no HTML tag, partial quotation or partial parenthesis
    boilerplate_probability: Float64

    @property
    def word_count(self) -> int:
        return len(self.text.split())

    @property
    def is_terminated(self) -> bool:
        return self.text.rstrip("\"'”’)] ").endswith((".", "!", "?"))

    @property
    def is_story(self) -> bool:
        """Whether the sentence is article body text, even if excluded from selection."""
        return self.exclusion_reason not in (ExclusionReason.BOILERPLATE, ExclusionReason.TRUNCATED)


@dataclass(frozen=True, slots=True)
class FocusRow:
    headline: String
    query: OptionalString
    title: String  # the query's title, or else the most representative article title
    description: StringList  # the query's sentences, or else the most representative lead


@dataclass(frozen=True, slots=True)
class KeyphraseRow:
    phrase: String
    score: Float64
    similarity: OptionalFloat32  # to the query; None if all keyphrases are kept


@dataclass(frozen=True, slots=True)
class ConceptRow:
    concept: String  # space-separated stems
    weight: Float64


@dataclass(frozen=True, slots=True)
class ScoreRow:
    sentence_id: Int32
    # The next seven fields match `SentenceScores`.
    opener: Float64
    importance: Float64
    needs_previous: Float64
    needs_article: Float64
    outdated: Float64
    development: Float64
    boilerplate: Float64
    is_stale: Boolean  # the sentence has a count that a later article supersedes

    def to_sentence_scores(self) -> SentenceScores:
        return SentenceScores(*(getattr(self, name) for name in SentenceScores._fields))


@dataclass(frozen=True, slots=True)
class ClaimRow:
    """A sentence that contradicts the other sentences with the same `dispute_index`."""

    dispute_index: Int32  # from 0, in order of importance
    claim_index: Int32
    sentence_id: Int32
    text: String
    source: OptionalString
    citations: CitationList


@dataclass(frozen=True, slots=True)
class ShortlistRow:
    sentence_id: Int32
    context_probability: OptionalFloat32 = None  # `needs_article`, if the sentence was scored


@dataclass(frozen=True, slots=True)
class AnchorRow:
    """A `ShortlistRow` for passage selection."""

    sentence_id: Int32
    context_probability: OptionalFloat32
    is_opener: Boolean
    # The next four fields are from `AdditionScores`, and apply to sentences of other articles.
    addition_value: Float64
    addition_harm: Float64
    supersedes: Float64
    is_separate_event: Boolean
    is_parallel_event: Boolean  # a separate event that is as prominent as the anchor's


@dataclass(frozen=True, slots=True)
class CandidateRow:
    """One variant of a sentence. Each sentence's first candidate is its least edited variant."""

    candidate_id: Int32
    sentence_id: Int32
    text: String
    kind: Annotated[SentenceKind, pa.string()]
    citations: CitationList
    position: Int32
    relative_position: Float64
    article_date: Annotated[date | None, pa.date32()]
    requires: StringList  # labels of the entities that an earlier sentence must introduce
    provides: StringList
    is_context_dependent: Boolean  # valid only after the previous sentence of its article
    has_relative_date: Boolean  # has an unresolved relative date, in a multi-day topic
    is_edited: Boolean  # has a cut or a replaced name; date rewrites are excluded
    context_probability: OptionalFloat32

    @property
    def word_count(self) -> int:
        return len(self.text.split())

    @property
    def version(self) -> str:
        return self.citations[0]["version"]


@dataclass(frozen=True, slots=True)
class EmbeddingRow:
    role: Annotated[EmbeddingRole, pa.string()]
    sentence_id: Annotated[int | None, pa.int32()]  # None unless `role` is "sentence"
    vector: Annotated[NDArray[np.float32], pa.large_list(pa.float32())]


@dataclass(frozen=True, slots=True)
class RankRow:
    sentence_id: Int32
    ranks: Annotated[list[float], pa.list_(pa.float64())]  # one score in [0, 1] for each ranker


@dataclass(frozen=True, slots=True)
class ClusterRow:
    sentence_id: Int32
    cluster: Int32


@dataclass(frozen=True, slots=True)
class SelectionRow:
    """One sentence of a summary. A topic's rows are in reading order."""

    candidate_id: Int32
    text: String
    kind: Annotated[SentenceKind, pa.string()]
    citations: CitationList
    fell_back: Boolean  # the row replaces a generated sentence that failed validation

    @classmethod
    def from_candidate(cls, candidate: CandidateRow, *, fell_back: bool = False) -> "SelectionRow":
        return cls(
            candidate.candidate_id, candidate.text, candidate.kind, candidate.citations, fell_back
        )


@dataclass(frozen=True, slots=True)
class HeadlineRow:
    headline: String


@dataclass(frozen=True, slots=True)
class CompositionRow:
    """The pipeline's output: the columns of a `DraftRow`, and `fallback_count`."""

    headline: String
    query: OptionalString
    summary: OptionalString
    sentences: Annotated[list[SummarySentence], pa.list_(SENTENCE)]
    skipped_reason: OptionalString
    fallback_count: Int32
    articles: Annotated[list[ArticleReference], pa.list_(ARTICLE_REFERENCE)]
    disputes: Annotated[list[Dispute] | None, pa.list_(DISPUTE)]


QUERIES = build_schema(QueryRow)
PRIOR_TEXTS = build_schema(PriorTextRow)
