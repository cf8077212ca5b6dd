"""The ingestion state of each source file. Fields are serialized by position in batch footers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from nutgraf.config import compute_digest
from nutgraf.storage.records import Article


class TailDigest(NamedTuple):
    """Identifies a file's last article, which may be truncated if the file was being written."""

    row: int
    row_id: int | None
    field_lengths: Sequence[int]  # of `_list_fields`; format 1 has only the first three
    digest: str  # of the field values, so that a checkpoint contains no text to erase

    @classmethod
    def from_article(cls, article: Article) -> Self:
        fields = _list_fields(article)
        field_lengths = [len(field) for field in fields]
        return cls(article.row, article.row_id, field_lengths, compute_digest(*fields))

    def inherit_row_id(self, article: Article) -> Article:
        """Return `article`, with `self.row_id` if it completes this truncated record."""
        if article.row != self.row:
            return article
        fields = zip(_list_fields(article), self.field_lengths, strict=False)
        is_continuation = compute_digest(*(field[:size] for field, size in fields)) == self.digest
        return replace(article, row_id=self.row_id) if is_continuation else article


class FileCheckpoint(NamedTuple):
    fingerprint: str
    tail: TailDigest | None  # None if the file contained no article
    has_undated_rejects: bool = False  # if true, a run with a default date rereads the file
    resume_offset: int = 0  # number of committed records of a partially ingested file
    resume_rank: int | None = None  # the rank of a file that a backfill ingested partially


def _list_fields(article: Article) -> list[str]:
    explicit_id = None if article.article_id == article.key else article.article_id
    dates = article.published, article.updated
    fields = article.text, explicit_id, article.topic_id, article.title, *dates
    return [str(field or "") for field in fields]
