"""Exclude the sentences that a topic's thread has already reported, for `whats_new`."""

from dataclasses import replace

import pyarrow as pa

from nutgraf.models.scoring.novelty import NoveltyIndex
from nutgraf.tasks.schemas import ExclusionReason, SentenceRow
from nutgraf.tasks.stage import Stage, get_column_values, ignore_settings
from nutgraf.tasks.tables import read_rows


def filter_novel_sentences(
    _: None, *, sentences: pa.Table, prior_texts: pa.Table
) -> list[SentenceRow]:
    """Mark as `NOT_NOVEL` the sentences that restate `prior_texts`, a table of `PriorTextRow`."""
    novelty_index = NoveltyIndex(get_column_values(prior_texts, "text"))
    return [
        replace(row, exclusion_reason=ExclusionReason.NOT_NOVEL)
        if not row.exclusion_reason and novelty_index.is_restatement(row.text)
        else row
        for row in read_rows(sentences, SentenceRow)
    ]


FILTER_NOVELTY = Stage("novelty", 4, SentenceRow, filter_novel_sentences, ignore_settings)
