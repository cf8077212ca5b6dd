"""Rank the files of a run, to break ties between versions with equal dates."""

from dataclasses import replace

from nutgraf.storage.records import Article


class RankCounter:
    """Assigns each article its file's rank, which increments with each file."""

    def __init__(self, first_rank: int = 1) -> None:
        self.next_rank = first_rank
        self._file: str | None = None

    def assign_rank(self, article: Article) -> Article:
        if article.file != self._file:
            self._file = article.file
            self.next_rank += 1
        return replace(article, rank=self.next_rank - 1)
