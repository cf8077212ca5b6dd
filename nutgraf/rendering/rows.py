"""The row types that renderers receive."""

import datetime
from typing import NotRequired, TypedDict

from nutgraf.storage.rows import SummaryRow


class NamedValue(TypedDict):
    name: str
    value: float


class ExplainedSentence(TypedDict):
    """The displayed fields of one entry in the `explanation` column."""

    text: str
    chosen: bool
    concepts: list[NamedValue]
    antecedents: list[NamedValue]
    rules: list[NamedValue]
    ranks: list[NamedValue]
    cluster: int
    cluster_size: int
    against: list[str]


class DisplayRow(SummaryRow):
    """A summary row with its date and, under `summarize --explain`, its explanation."""

    date: datetime.date | None
    explanation: NotRequired[list[ExplainedSentence]]
